"""The expected values are the answers of Kubernetes 1.34."""

import pytest

from tests.support.pod_holders import at_path, create, faults, patch


@pytest.mark.parametrize(
    ("kind", "spec", "path", "expected"),
    [
        ("Job", "", "completions", 1),
        ("Job", "completionMode: Indexed, backoffLimitPerIndex: 1", "backoffLimit", 2147483647),
        ("Job", "", "template.metadata.labels.job-name", "x"),
        ("CronJob", "", "concurrencyPolicy", "Allow"),
    ],
)
async def test_defaults(client, kind, spec, path, expected):
    assert at_path((await create(client, kind, spec)).json()["spec"], path) == expected


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("Job", "manualSelector: true", ["Invalid spec.template.metadata.labels", "Required spec.selector"]),
        ("Job", "backoffLimitPerIndex: 1", ["Invalid spec.backoffLimitPerIndex"]),
        (
            "Job",
            "podFailurePolicy: {rules: [{action: FailIndex}]}",
            ["Invalid spec.podFailurePolicy.rules[0]", "Invalid spec.podFailurePolicy.rules[0].action"],
        ),
        (
            "Job",
            "completionMode: Indexed, successPolicy: {rules: [{succeededIndexes: 0-5}]}",
            ["Invalid spec.successPolicy.rules[0].succeededIndexes"],
        ),
        ("CronJob", 'schedule: "0 0 31 2 *"', []),
        ("CronJob", 'schedule: "*/5 1,2 ? jan mon-fri"', []),
        ("CronJob", 'schedule: "@every 1h"', []),
        ("CronJob", 'schedule: "* * * * 7"', ["Invalid spec.schedule"]),
        ("CronJob", 'schedule: "* * L * *"', ["Invalid spec.schedule"]),
        ("CronJob", 'schedule: "TZ=UTC * * * * *"', ["Invalid spec.schedule"]),
        ("CronJob", "timeZone: Europe/Paris", []),
        ("CronJob", "timeZone: Mars/Olympus", ["Invalid spec.timeZone"]),
    ],
)
async def test_creation_is_refused_for_the_fields_at_fault(client, kind, spec, expected):
    assert await faults(create(client, kind, spec)) == expected


@pytest.mark.parametrize(
    ("kind", "spec", "subresource", "change", "expected"),
    [
        ("Job", "suspend: true", "", "spec: {completions: 2}", ["Invalid spec.completions"]),
        ("Job", "suspend: true", "", "spec: {template: {spec: {nodeSelector: {a: b}}}}", []),
        ("Job", "suspend: true", "", "spec: {template: {spec: {hostname: a}}}", ["Invalid spec.template"]),
        (
            "Job",
            "suspend: true",
            "status",
            'status: {conditions: [{type: Complete, status: "True"}]}',
            ["Invalid status.conditions", "Required status.completionTime", "Required status.startTime"],
        ),
    ],
)
async def test_what_may_change(client, kind, spec, subresource, change, expected):
    await create(client, kind, spec)
    assert await faults(patch(client, kind, change, subresource=subresource)) == expected


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("CronJob", ["x", "@daily", "<none>", "False", 0, "<none>", "0s", "a", "x", "<none>"]),
    ],
)
async def test_columns(client, kind, cells):
    assert (await create(client, kind, view="table")).json()["rows"][0]["cells"] == cells
