import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count } from "../format";
import { Icon } from "./icon";

export interface Column<Row> {
  title: string;
  /** What the column is sorted by; without it, it cannot be. */
  key?: (row: Row) => number | string;
  cell: (row: Row) => ComponentChildren;
  /** `wide` takes the room that is left; `minor` is dropped in a narrow window. */
  class?: string;
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
}

interface Order {
  column: number;
  direction: "ascending" | "descending";
}

const ROWS_AT_A_TIME = 200;

function sorted<Row>(rows: Row[], columns: Column<Row>[], order: Order | null): Row[] {
  const key = order && columns[order.column]?.key;
  if (!key) return rows;
  const sign = order.direction === "ascending" ? 1 : -1;
  return rows.toSorted((a, b) => sign * (Number(key(a) > key(b)) - Number(key(a) < key(b))));
}

/** Shows the rows as they come until a heading is pressed. */
export function SortableTable<Row>({ label, rows, columns }: TableProps<Row>): VNode {
  const [order, setOrder] = useState<Order | null>(null);
  const [limit, setLimit] = useState(ROWS_AT_A_TIME);
  const ordered = useMemo(() => sorted(rows, columns, order), [rows, columns, order]);
  const sortBy = (column: number): void => {
    const ascends =
      order?.column === column
        ? order.direction === "descending"
        : !columns[column]?.class?.includes("number");
    setOrder({ column, direction: ascends ? "ascending" : "descending" });
  };
  const heading = (column: Column<Row>, index: number): VNode => {
    const direction = order?.column === index ? order.direction : undefined;
    return (
      <th scope="col" class={column.class} aria-sort={direction}>
        {column.key && (
          <button type="button" onClick={() => sortBy(index)}>
            {column.title}
            {direction && <Icon name={direction === "ascending" ? "up" : "down"} />}
          </button>
        )}
        {!column.key && column.title}
      </th>
    );
  };
  return (
    <div class="card scrolls">
      <table aria-label={label}>
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        <tbody>
          {ordered.slice(0, limit).map((row) => (
            <tr>
              {columns.map((column) => (
                <td class={column.class}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <footer class="pager">
          <button type="button" class="button" onClick={() => setLimit(2 * limit)}>
            Show more ({count(rows.length - limit)} left)
          </button>
        </footer>
      )}
    </div>
  );
}
