import { useState, type ReactElement } from "react";

import { short, size } from "../format";
import { useApi } from "../hooks";
import type { History } from "../types";
import { Loaded } from "./controls";

function Chart(props: { title: string; values: number[]; format: (value: number) => string }): ReactElement {
  const { title, values, format } = props;
  const peak = Math.max(...values);
  const heights = values.map((value) => (peak > 0 ? 39 - (value / peak) * 37 : 39));
  const line = heights.map((y, index) => `${index},${y} ${index + 1},${y}`).join(" ");
  return (
    <figure className="chart">
      <figcaption>
        {title} <span>peak {format(peak)}</span>
      </figcaption>
      <svg
        viewBox={`0 0 ${values.length} 40`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title}, at most ${format(peak)}`}
      >
        <polygon points={`0,40 ${line} ${values.length},40`} />
        <polyline points={line} />
      </svg>
    </figure>
  );
}

export function Charts(props: { name: string; isQueue: boolean }): ReactElement {
  const [span, setSpan] = useState("5 min");
  const fetched = useApi<History>("statistics/history", { name: props.name, span }, 2500);
  return (
    <section>
      <h3>
        History
        <select aria-label="How far back" value={span} onChange={(event) => setSpan(event.target.value)}>
          {["5 min", "1 hour", "3 hours"].map((it) => (
            <option key={it}>{it}</option>
          ))}
        </select>
      </h3>
      <Loaded fetched={fetched}>
        {({ steps, step_seconds: seconds }) => (
          <>
            <Chart
              title="Flowfiles out, per second"
              values={steps.map((it) => it.out.count / seconds)}
              format={short}
            />
            <Chart title="Content out, per second" values={steps.map((it) => it.out.bytes / seconds)} format={size} />
            {props.isQueue ? (
              <Chart title="Queued" values={steps.map((it) => it.held.count)} format={short} />
            ) : (
              <Chart
                title="Busy"
                values={steps.map((it) => it.busy_seconds / seconds)}
                format={(it) => `${short(it * 100)}%`}
              />
            )}
          </>
        )}
      </Loaded>
    </section>
  );
}
