import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { openQuestion, type OpenQuestion } from "../api/questions";
import { text } from "../format";
import { useStore } from "../store";
import { Dialog } from "../ui/dialog";

function AnswerForm({ question }: { question: OpenQuestion }): VNode {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    input.current?.form?.reset();
    input.current?.focus();
  }, [question]);
  const submit = (event: Event): void => {
    event.preventDefault();
    question.answer(input.current?.value ?? "");
  };
  return (
    <form onSubmit={submit}>
      <label class="field">
        <span class="prompt">{text(question.prompt).trim()}</span>
        <input
          ref={input}
          name="answer"
          autofocus
          autocomplete="off"
          type={question.kind === "secret" ? "password" : "text"}
        />
      </label>
      <footer>
        <span class="faint">It goes to the site, and is not kept.</span>
        <button class="button primary">Answer</button>
      </footer>
    </form>
  );
}

export function QuestionDialog(): VNode | null {
  const question = useStore(openQuestion);
  if (!question) return null;
  const isNotice = question.kind === "notice";
  return (
    <Dialog title={`Log in to ${question.site}`} onClose={question.decline}>
      {[...question.notices, ...(isNotice ? [question] : [])].map((notice) => (
        <p class="prompt">{text(notice.prompt).trim()}</p>
      ))}
      {!isNotice && <AnswerForm question={question} />}
    </Dialog>
  );
}
