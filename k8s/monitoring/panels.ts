// The few kinds of panel that the dashboards use, and the frame around them.

/* eslint-disable @typescript-eslint/no-deprecated -- Older Grafanas read only the classic format. */

import * as common from "@grafana/grafana-foundation-sdk/common";
import * as grafana from "@grafana/grafana-foundation-sdk/dashboard";
import * as heatmaps from "@grafana/grafana-foundation-sdk/heatmap";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import * as stats from "@grafana/grafana-foundation-sdk/stat";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";

import { quantile, rate } from "./promql.js";

export type Panel = stats.PanelBuilder | timeseries.PanelBuilder | heatmaps.PanelBuilder;

/** A heading, and lines of panels. The panels of a line share its width. */
export type Section = [title: string, ...lines: Panel[][]];

/** Queries by their legends. */
export type Queries = Record<string, string>;

/** Grafana's names. `cps` is a count per second, and `cpm` one per minute. */
export type Unit = "short" | "s" | "percentunit" | "cps" | "cpm" | "Bps" | "bytes";

interface Common {
  title: string;
  description: string;
  unit?: Unit;
  /** Values from here on are shown as trouble. */
  trouble?: number;
}

export function dashboard(
  about: { name: string; title: string; description: string },
  sections: Section[],
): grafana.Dashboard {
  const builder = new grafana.DashboardBuilder(`gamegrid / ${about.title}`)
    .uid(`gamegrid-${about.name}`)
    .description(about.description)
    .tags([TAG])
    .time({ from: "now-1h", to: "now" })
    .refresh("30s")
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .link(
      new grafana.DashboardLinkBuilder("gamegrid")
        .type(grafana.DashboardLinkType.Dashboards)
        .tags([TAG])
        .includeVars(true)
        .keepTime(true),
    )
    .withVariable(
      new grafana.DatasourceVariableBuilder("datasource").label("Data source").type("prometheus"),
    )
    .withVariable(variable("namespace", "Namespace", "gamegrid_build_info"))
    .withVariable(variable("world", "World", 'gamegrid_build_info{namespace="$namespace"}'));
  let id = 0;
  for (const [title, ...lines] of sections) {
    builder.withRow(new grafana.RowBuilder(title).id(++id));
    for (const line of lines) {
      for (const panel of line) {
        panel.id(++id).datasource(DATASOURCE);
        builder.withPanel(panel.span(GRID_WIDTH / line.length));
      }
    }
  }
  return withoutStrayDefaults(builder.build());
}

/** One number, at the end of the time range. With `named`, the legend is shown in its place. */
export function stat(panel: Common & { query: string; named?: string }): Panel {
  return new stats.PanelBuilder()
    .title(panel.title)
    .description(panel.description)
    .height(4)
    .unit(panel.unit ?? "none")
    .decimals(panel.unit ? 1 : 0)
    .thresholds(thresholds("text", panel.trouble))
    .graphMode(common.BigValueGraphMode.None)
    .textMode(panel.named ? common.BigValueTextMode.Name : common.BigValueTextMode.Value)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["lastNotNull"]))
    .withTarget(target(panel.query, panel.named ?? panel.title, 0).instant());
}

export function graph(panel: Common & { queries: Queries; stacked?: true; steps?: true }): Panel {
  const queries = Object.entries(panel.queries);
  const builder = new timeseries.PanelBuilder()
    .title(panel.title)
    .description(panel.description)
    .height(GRAPH_HEIGHT)
    .unit(panel.unit ?? "short")
    .min(0)
    .fillOpacity(panel.stacked ? 40 : 8)
    .showPoints(common.VisibilityMode.Never)
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    )
    .tooltip(
      new common.VizTooltipOptionsBuilder()
        .mode(common.TooltipDisplayMode.Multi)
        .sort(common.SortOrder.Descending),
    )
    .targets(queries.map(([legend, query], index) => target(query, legend, index).range()));
  if (panel.stacked) {
    builder.stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal));
  }
  if (panel.steps) builder.lineInterpolation(common.LineInterpolation.StepAfter).decimals(0);
  if (panel.trouble !== undefined) {
    const dashed = common.GraphThresholdsStyleMode.Dashed;
    builder
      .thresholds(thresholds("transparent", panel.trouble))
      .thresholdsStyle(new common.GraphThresholdsStyleConfigBuilder().mode(dashed));
  }
  return builder;
}

export function heatmap(panel: Omit<Common, "trouble"> & { histogram: string }): Panel {
  const buckets = target(rate(`${panel.histogram}_bucket`, "le"), "{{le}}", 0);
  const colors = new heatmaps.HeatmapColorOptionsBuilder()
    .mode(heatmaps.HeatmapColorMode.Scheme)
    .scheme("Oranges")
    .fill("dark-orange")
    .exponent(0.5)
    .steps(64);
  return new heatmaps.PanelBuilder()
    .title(panel.title)
    .description(panel.description)
    .height(GRAPH_HEIGHT)
    .maxDataPoints(120)
    .calculate(false)
    .color(colors)
    .yAxis(new heatmaps.YAxisConfigBuilder().unit(panel.unit ?? "short"))
    .cellValues(new heatmaps.CellValuesBuilder().unit("cps"))
    .tooltip(new heatmaps.HeatmapTooltipBuilder().mode(common.TooltipDisplayMode.Single))
    .withTarget(buckets.range().format(prometheus.PromQueryFormat.Heatmap));
}

export function percentiles(histogram: string): Queries {
  return { median: quantile(0.5, histogram), p99: quantile(0.99, histogram) };
}

const TAG = "gamegrid";
const GRID_WIDTH = 24;
const GRAPH_HEIGHT = 8;
const DATASOURCE = { type: "prometheus", uid: "$datasource" };

/** The SDK hides links in a menu, and gives variables fields that Grafana's schema lacks. */
function withoutStrayDefaults(built: grafana.Dashboard): grafana.Dashboard {
  for (const link of built.links ?? []) delete link.placement;
  for (const each of built.templating.list ?? []) {
    delete each.auto;
    delete each.auto_min;
    delete each.auto_count;
  }
  return built;
}

function variable(name: string, label: string, selector: string) {
  return new grafana.QueryVariableBuilder(name)
    .label(label)
    .datasource(DATASOURCE)
    .query(`label_values(${selector}, ${name})`)
    .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
    .sort(grafana.VariableSort.AlphabeticalAsc);
}

function target(query: string, legend: string, index: number) {
  return new prometheus.DataqueryBuilder()
    .refId(String.fromCharCode("A".charCodeAt(0) + index))
    .datasource(DATASOURCE)
    .editorMode(prometheus.QueryEditorMode.Code)
    .expr(query)
    .legendFormat(legend);
}

function thresholds(color: string, trouble: number | undefined) {
  const red = trouble === undefined ? [] : [{ color: "red", value: trouble }];
  return new grafana.ThresholdsConfigBuilder()
    .mode(grafana.ThresholdsMode.Absolute)
    .steps([{ color, value: null }, ...red]);
}
