"""Recognition of the files that smallval 0.3.0 wrote, which have no recorded digest."""

import hashlib
import html
import json
import re
from pathlib import Path

from smallval.reporting.files import format_json

# The parts of a 0.3.0 page that depend on the study. What remains is the same in every report.
_VARIABLE_PARTS = re.compile(
    r"""<title>[^<]*</title>
    | (?<=</h1>)\s*<p>(<b>[^<]*</b>)?[^<]*</p>
    | <dt>[^<]*</dt>\s*<dd>[^<]*</dd>
    | <aside><b>[^<]*</b>\s*<ul>(<li>[^<]*</li>)*</ul></aside>
    | <figure><img\ [^<]*>\s*<figcaption>[^<]*</figcaption></figure>
    | <p>Not\ this\ time:\ no\ shuffles\ were\ asked\ for\.</p>
    | <div\ class="scroll"><table>(</?t(head|r|h|d)>|[^<])*</table></div>
    | <details><summary>[^<]*</summary>\s*<p>[^<]*</p></details>
    | <h2>What\ was\ read</h2><dl> | </dl>
    | <blockquote>[^<]*</blockquote>
    | \s""",
    re.VERBOSE,
)
_FIXED_PARTS_SHA256 = "74f0c3c74bde91f404670b8f6c80079a375143857b6ebe1d2123fb1ca9588fdf"


def is_unmodified_output(path: Path) -> bool:
    """Return whether `path` is a report.html or summary.json from 0.3.0 that shows no edit.

    The summary must be serialised exactly as 0.3.0 did it. The page must have 0.3.0's fixed text,
    and the same notes and methods paragraph as the summary beside it.
    """
    if path.name not in ("report.html", "summary.json"):
        return False
    summary_path = path.with_name("summary.json")
    page_path = path.with_name("report.html")
    try:
        text = summary_path.read_text(encoding="utf-8")
        summary = json.loads(text)
        if summary["software"]["smallval"] != "0.3.0" or text != format_json(summary) + "\n":
            return False
        if not page_path.exists():
            return True
        page = page_path.read_text(encoding="utf-8")
        expected_passages = [*summary["notes"], summary["methods"]]
    except OSError, ValueError, LookupError, TypeError:
        return False
    passages = map(html.unescape, re.findall("<(?:li|blockquote)>([^<]*)", page))
    digest = hashlib.sha256(_VARIABLE_PARTS.sub("", page).encode()).hexdigest()
    return digest == _FIXED_PARTS_SHA256 and list(passages) == expected_passages
