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

function optionsFor(quantity: Quantity, gpuCount: number, width: number): uPlot.Options {
  const line = { stroke: themed("line"), width: 1 };
  const axis = { stroke: themed("faint"), font: `12px ${themed("sans")}`, grid: line, ticks: line };
  // Away from the pointer, the legend has the latest values.
  const shown =
    (show: (value: number) => string) =>
    (plot: uPlot, value: number | null, series: number, index: number | null): string => {
      const chosen =
        index === null
          ? ((plot.data[series] as (number | null)[] | undefined)?.at(-1) ?? null)
          : value;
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
      ...Array.from({ length: gpuCount }, (_, gpu) => ({
        label: `GPU ${gpu}`,
        value: shown(quantity.show),
        stroke: themed(seriesColour(gpu)),
        fill: gpuCount === 1 ? `${themed(seriesColour(gpu))}22` : undefined,
        width: 1.75,
      })),
    ],
  };
}

export function Plot({ quantity, gpus }: { quantity: Quantity; gpus: GpuSeries[] }): VNode {
  const parent = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const look = useStore(theme);

  useLayoutEffect(() => {
    const element = parent.current;
    if (!element) return;
    const made = new uPlot(optionsFor(quantity, gpus.length, element.clientWidth), [], element);
    const resizing = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    resizing.observe(element);
    plot.current = made;
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [quantity, gpus.length, look]);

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
