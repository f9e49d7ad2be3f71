// What `gpurun submit` said of the job that was last dropped, such as the compiler's warnings.
import type { VNode } from "preact";
import { Store, useStore } from "../store";
import type { Receipt } from "../submit/drop";

export const lastReceipt = new Store<Receipt | null>(null);

export function ReceiptMessages({ id }: { id: string }): VNode | null {
  const receipt = useStore(lastReceipt);
  return receipt?.job === id ? (
    <details class="receipt">
      <summary>Messages from submitting</summary>
      <pre>{receipt.messages}</pre>
    </details>
  ) : null;
}
