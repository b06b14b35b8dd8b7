"""The formats of `mkp check`: text, JSON, JUnit XML and SARIF."""

import json
import re
from pathlib import PurePath
from urllib.parse import quote

from minikube_py import __version__
from minikube_py.api.meta.model import Json
from minikube_py.check.findings import Finding, Report
from minikube_py.cli.output.terminal import plain, say, warn

_RULES = {"error": "The manifests would not install or work", "warning": "A doubt, or what simulation cannot know"}


def print_report(report: Report, output: str, *, strict: bool) -> None:
    if output == "json":
        say(json.dumps({"findings": [each._asdict() for each in report.findings]}, indent=2))
    elif output == "sarif":
        say(json.dumps(_sarif(report), indent=2))
    elif output == "junit":
        say(_junit(report, strict))
    else:
        for each in report.findings:
            say(_line(each))
        errors = sum(each.severity == "error" for each in report.findings)
        counts = f"{_counted(errors, 'error')}, {_counted(len(report.findings) - errors, 'warning')}"
        warn(f"Checked {_counted(len(report.manifests), 'object')}: {counts}.")


def _line(finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}" if finding.line else finding.file
    return plain(": ".join(filter(None, (place, finding.severity, finding.object, finding.message))))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _junit(report: Report, strict: bool) -> str:
    """A test case for each object, which fails if the check would."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    cases: dict[tuple[str, str], list[Finding]] = {
        (each.file, each.mistake((), "").object_name): [] for each in report.manifests
    }
    for each in report.findings:
        cases.setdefault((each.file, each.object), []).append(each)
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="mkp check", tests=str(len(cases)), errors="0")
    for (file, name), findings in cases.items():
        case = SubElement(suite, "testcase", classname=_in_xml(file), name=_in_xml(name or file))
        failing = [each for each in findings if strict or each.severity == "error"]
        if failing:
            failure = SubElement(case, "failure", type=failing[0].severity, message=_in_xml(failing[0].message))
            failure.text = "\n".join(_in_xml(_line(each)) for each in failing)
        if others := [each for each in findings if not strict and each.severity != "error"]:
            SubElement(case, "system-out").text = "\n".join(_in_xml(_line(each)) for each in others)
    suite.set("failures", str(len(suite.findall("testcase/failure"))))
    indent(root)
    document: bytes = tostring(root, encoding="us-ascii")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document.decode()}'


def _in_xml(text: str) -> str:
    """Text without the characters that XML has no way to write."""
    return re.sub("[\ufffe\uffff]", "\ufffd", plain(text))


def _sarif(report: Report) -> Json:
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in _RULES.items()]
    driver = {"name": "mkp check", "version": __version__, "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": list(map(_result, report.findings))}],
    }


def _result(finding: Finding) -> Json:
    path = PurePath(finding.file)
    uri = ("file://" if path.is_absolute() else "") + quote(path.as_posix(), errors="surrogateescape")
    place = {"artifactLocation": {"uri": uri}} | ({"region": {"startLine": finding.line}} if finding.line else {})
    text = plain(": ".join(filter(None, (finding.object, finding.message))))
    return {
        "ruleId": finding.severity,
        "level": finding.severity,
        # In SARIF's plain text, [text](target) is a link, and {0} a placeholder.
        "message": {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", text))},
        "locations": [{"physicalLocation": place}],
    }
