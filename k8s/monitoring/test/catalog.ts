// The metrics that exist, and whether a query keeps to them.

import { readFileSync } from "node:fs";
import { parser } from "@prometheus-io/lezer-promql";

export interface Metric {
  name: string;
  type: string;
  /** The values of each label. None for a label whose values are open. */
  labels: Map<string, string[]>;
}

/** An end-to-end test holds this list to what running roles export. */
export const metrics: Metric[] = read("k8s/monitoring/metrics.txt")
  .split("\n")
  .filter((line) => line !== "" && !line.startsWith("#"))
  .map((line) => {
    const [, name = "", type = "", ...labels] = line.split(" ");
    const entries = labels.map((text) => {
      const [label = "", ...values] = text.split(/[=|]/);
      return [label, values] as const;
    });
    return { name, type, labels: new Map(entries) };
  });

export function read(path: string): string {
  return readFileSync(path, "utf8");
}

/** What is wrong with a query. `shown` are the labels that its legend or its annotations use. */
export function faults(query: string, shown: string[] = []): string[] {
  const text = query.replaceAll(/\$__(rate_interval|range)\b/g, "1m");
  const found: string[] = [];
  const named = [...shown];
  const available = new Set<string>();
  const source = (node: { from: number; to: number } | null) => text.slice(node?.from, node?.to);
  parser.parse(text).iterate({
    enter({ node, name, type }) {
      if (type.isError) found.push(`bad syntax at ${node.from}`);
      if (name === "GroupingLabels") named.push(...node.getChildren("LabelName").map(source));
      if (name !== "VectorSelector") return;
      const metric = source(node.getChild("Identifier"));
      const labels = series.get(metric);
      if (!labels) return void found.push(`no metric ${metric}`);
      for (const label of labels.keys()) available.add(label);
      for (const matcher of node.firstChild?.nextSibling?.getChildren("UnquotedLabelMatcher") ??
        []) {
        const label = source(matcher.getChild("LabelName"));
        const values = labels.get(label);
        if (!values) found.push(`${metric} has no label ${label}`);
        for (const value of source(matcher.getChild("StringLiteral")).slice(1, -1).split("|")) {
          if (values?.length && !values.includes(value)) found.push(`${label} is never ${value}`);
        }
      }
    },
  });
  return [...found, ...named.filter((it) => !available.has(it)).map((it) => `no label ${it}`)];
}

const TARGET_LABELS: [string, string[]][] = [
  ["namespace", []],
  ["pod", []],
  ["world", []],
  ["role", ["coordinator", "zone-node", "gateway"]],
];

/** The labels of each name that a query can select. */
const series = new Map([["up", new Map(TARGET_LABELS)]]);
for (const { name, type, labels } of metrics) {
  for (const suffix of type === "histogram" ? ["_bucket", "_sum", "_count"] : [""]) {
    const all = new Map([...TARGET_LABELS, ...labels]);
    series.set(name + suffix, suffix === "_bucket" ? all.set("le", []) : all);
  }
}
