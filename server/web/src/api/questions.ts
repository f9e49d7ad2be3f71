// A login's questions. The page offers to answer only while it waits for something that the user
// has asked for: an idle tab must not keep a script's login waiting.
import { Store } from "../store";
import { openSocket, post, type Socket } from "./client";
import type { Question } from "./types";

export interface OpenQuestion extends Question {
  /** Such as a provider's instructions, which come before the question. */
  notices: Question[];
  answer: (text: string) => void;
  decline: () => void;
}

export const openQuestion = new Store<OpenQuestion | null>(null);

export async function answeringQuestions<T>(work: () => Promise<T>): Promise<T> {
  const notices: Question[] = [];
  let asked: OpenQuestion | null = null;
  const withdraw = (): void => {
    if (openQuestion.value === asked) openQuestion.set(null);
  };
  const onMessage = (question: Question, socket: Socket): void => {
    if (question.kind === "keys" || question.kind === "signature") {
      socket.send({}); // A page cannot reach an ssh-agent.
      return;
    }
    if (question.kind === "notice") {
      notices.push(question);
      socket.send({ text: "" });
    }
    asked = {
      ...question,
      notices: notices.filter((notice) => notice !== question),
      answer: (text) => {
        socket.send({ text });
        notices.length = 0;
        withdraw();
      },
      decline: () => {
        if (question.kind !== "notice") socket.close();
        withdraw();
      },
    };
    openQuestion.set(asked);
  };
  const socket = await openSocket("/v1/questions", {}, { onMessage });
  void socket.closed.then(withdraw);
  try {
    return await work();
  } finally {
    socket.close();
  }
}

/** Does nothing if the site's link is open. */
export function logInToSite(name: string): Promise<unknown> {
  return answeringQuestions(() => post(`/v1/sites/${encodeURIComponent(name)}/login`));
}
