import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { parse } from "yaml";

import { faults, read } from "./catalog.js";

interface Rules {
  groups: { rules: { alert: string; expr: string; annotations: { summary: string } }[] }[];
}

interface Tests {
  tests: { alert_rule_test: { alertname: string; exp_alerts?: unknown[] }[] }[];
}

const RULES = "k8s/chart/alerts/rules.yaml";
const TESTS = "k8s/monitoring/test/alerts.yaml";
const rules = (parse(read(RULES)) as Rules).groups.flatMap((group) => group.rules);

test("promtool accepts the rules, and they pass their tests", () => {
  for (const line of [`check rules ${RULES}`, `test rules ${TESTS}`]) {
    const { error, status, stdout, stderr } = spawnSync("promtool", line.split(" "));
    assert.ok(!error, "promtool does not start\nhelp: on Debian, install the package prometheus");
    assert.equal(status, 0, `${String(stdout)}${String(stderr)}`);
  }
});

test("every alert asks for metrics and labels that exist", () => {
  for (const { alert, expr, annotations } of rules) {
    const shown = annotations.summary.match(/(?<=\$labels\.)\w+/g) ?? [];
    assert.deepEqual(faults(expr, shown), [], alert);
  }
});

test("every alert is tested both firing and silent", () => {
  const cases = (parse(read(TESTS)) as Tests).tests.flatMap((each) => each.alert_rule_test);
  for (const { alert } of rules) {
    const own = cases.filter(({ alertname }) => alertname === alert);
    assert.equal(new Set(own.map((each) => Boolean(each.exp_alerts?.length))).size, 2, alert);
  }
});

test("the runbook has an entry for every alert, and no other", () => {
  const alerts = rules.map(({ alert }) => alert);
  assert.deepEqual(read("docs/runbook.md").match(/(?<=^### ).*/gm), alerts);
});
