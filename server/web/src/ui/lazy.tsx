import type { ComponentType, VNode } from "preact";
import { useQuery } from "../api/query";
import { Loaded } from "./notices";

/** For a component with a large library, which the job list should not wait for. */
export function lazy<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
): (props: Props) => VNode {
  return function Lazy(props) {
    const query = useQuery("", { load });
    return <Loaded query={query}>{(Component) => <Component {...props} />}</Loaded>;
  };
}
