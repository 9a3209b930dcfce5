// Grafana publishes its dashboard schema on npm as TypeScript types, so the compiler validates.

import ts from "typescript";

/** For each dashboard's JSON, where it departs from the schema. */
export function schemaFaults(dashboards: string[]): string[][] {
  const sources = new Map(
    dashboards.map((json, index) => [
      `${process.cwd()}/dashboard-${index}.ts`,
      `${PRELUDE}\n(${json}) satisfies Json<Dashboard>;`,
    ]),
  );
  const options = { strict: true, skipLibCheck: true, types: [], lib: ["lib.es5.d.ts"] };
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => sources.get(path) ?? ts.sys.readFile(path);
  const program = ts.createProgram([...sources.keys()], options, host);
  return [...sources.keys()].map((path) =>
    program
      .getSemanticDiagnostics(program.getSourceFile(path))
      .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n")),
  );
}

const PLUGINS = "@grafana/schema/dist/esm/raw/composable";

/** The schema leaves a panel's options and queries open, so each plugin's own are filled in. */
const PRELUDE = `
import type * as schema from "@grafana/schema";
import type * as heatmap from "${PLUGINS}/heatmap/panelcfg/x/HeatmapPanelCfg_types.gen";
import type * as stat from "${PLUGINS}/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as graph from "${PLUGINS}/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";
import type { Dataquery } from "@grafana/grafana-foundation-sdk/prometheus";

// In JSON an enum is its value.
type Json<T> = T extends string ? \`\${T}\` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

type Panel<Type, Options, Custom> = Omit<schema.Panel, "type" | "options" | "fieldConfig" | "targets"> & {
  type: Type;
  options: Options;
  fieldConfig: Omit<schema.FieldConfigSource, "defaults"> & {
    defaults: Omit<schema.FieldConfig, "custom"> & { custom?: Custom };
  };
  targets: Omit<Dataquery, "_implementsDataqueryVariant">[];
};

type Dashboard = Omit<schema.Dashboard, "panels"> & {
  panels: (
    | schema.RowPanel
    | Panel<"heatmap", heatmap.Options, heatmap.FieldConfig>
    | Panel<"stat", stat.Options, never>
    | Panel<"timeseries", graph.Options, graph.FieldConfig>
  )[];
};
`;
