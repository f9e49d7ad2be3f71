import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import type { GpuSeries } from "../api/profile_types";
import { duration } from "../format";
import { useStore } from "../store";
import { seriesColour, theme, themed } from "../ui/theme";

export interface Quantity {
  title: string;
  member: "use_percent" | "memory" | "power_watts";
  show: (value: number) => string;
  /** The axis reaches at least this far. */
  least: number;
  /** The distances between ticks to choose from, if not decimal ones. */
  steps?: number[];
}

const HEIGHT = 190;
const TIME_STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400, 604_800];

function optionsFor(quantity: Quantity, numbers: string[], width: number): uPlot.Options {
  const line = { stroke: themed("line"), width: 1 };
  const axis = { stroke: themed("faint"), font: `12px ${themed("sans")}`, grid: line, ticks: line };
  // The legend has each GPU's latest sample up to the pointer: they are not all taken at once.
  const shown =
    (show: (value: number) => string) =>
    (plot: uPlot, _: unknown, series: number, index: number | null): string => {
      const values = (plot.data[series] ?? []) as (number | null | undefined)[];
      const last = index ?? values.length;
      const chosen = values.findLast((value, at) => at <= last && value !== undefined) ?? null;
      return chosen === null ? "–" : show(chosen);
    };
  return {
    width,
    height: HEIGHT,
    padding: [12, 16, 0, 0],
    cursor: { y: false, sync: { key: "gpu" } },
    scales: {
      x: { time: false },
      y: { range: (_, __, most) => [0, most > quantity.least ? 1.1 * most : quantity.least] },
    },
    axes: [
      { ...axis, size: 30, space: 70, incrs: TIME_STEPS, values: (_, at) => at.map(duration) },
      { ...axis, size: 76, incrs: quantity.steps, values: (_, at) => at.map(quantity.show) },
    ],
    series: [
      { label: "Time", value: shown(duration) },
      ...numbers.map((number, index) => ({
        label: `GPU ${number}`,
        value: shown(quantity.show),
        stroke: themed(seriesColour(index)),
        fill: numbers.length === 1 ? `${themed(seriesColour(index))}22` : undefined,
        width: 1.75,
      })),
    ],
  };
}

export function Plot({ quantity, gpus }: { quantity: Quantity; gpus: GpuSeries[] }): VNode {
  const parent = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const look = useStore(theme);
  // As one string, which stays equal from one load to the next.
  const numbers = gpus.map(({ gpu }) => gpu).join();

  useLayoutEffect(() => {
    const element = parent.current;
    if (!element) return;
    const made = new uPlot(
      optionsFor(quantity, numbers.split(","), element.clientWidth),
      [],
      element,
    );
    const resizing = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    resizing.observe(element);
    plot.current = made;
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [quantity, numbers, look]);

  useLayoutEffect(() => {
    const seconds = (gpu: GpuSeries): number[] => gpu.at_ms.map((at) => at / 1000);
    const drawn = plot.current;
    if (!drawn) return;
    const { min, max } = drawn.scales.x ?? {};
    const times = drawn.data.at(0) ?? [];
    const isZoomed = times.length > 1 && (min !== times[0] || max !== times[times.length - 1]);
    drawn.setData(uPlot.join(gpus.map((gpu) => [seconds(gpu), gpu[quantity.member]])), !isZoomed);
  }, [quantity, gpus, look]);

  const peak = gpus
    .flatMap((gpu) => gpu[quantity.member])
    .reduce<number>((most, value) => Math.max(most, value ?? 0), 0);
  return (
    <section class="card padded" aria-label={quantity.title}>
      <h2>
        {quantity.title} <span class="faint">peak {quantity.show(peak)}</span>
      </h2>
      <div ref={parent} />
    </section>
  );
}
