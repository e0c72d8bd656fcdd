"""A stand-in for the made-up cluster of examples/own_source.py."""

import re


def answering(job, log):
    """Return what answers for a cluster that has one job, whose task "server" has this log."""

    def answer(request):
        if request.path == "/jobs/7/logs/server":
            first, last = map(int, re.findall("[0-9]+", request.headers.get("Range", f"0-{len(log)}")))
            part = log[first : last + 1]
            return 206, part, {"Content-Range": f"bytes {first}-{first + len(part) - 1}/{len(log)}"}
        replies = {"/jobs": {"jobs": [job]}, "/jobs/7": job, "/jobs/7/stop": {}}
        return (200, replies[request.path]) if request.path in replies else (404, {})

    return answer
