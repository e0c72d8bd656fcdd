"""What a platform's own words, and the facts of a compute, say about a job that waits or has failed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from trainwatch_widgets import wording
from trainwatch_widgets.diagnosis.candidate import CandidateFinding, Facts
from trainwatch_widgets.diagnosis.exceptions import exception_in
from trainwatch_widgets.diagnosis.matching import words_in
from trainwatch_widgets.diagnosis.rules import Standing, named
from trainwatch_widgets.model import SERVER, Compute, Evidence, Host, SiteState, State
from trainwatch_widgets.progress.state import WAITING
from trainwatch_widgets.times import to_millis

_WORTH_A_NOTE = 120  # seconds in a queue
_RULE_WHEN_DOWN = {"attached VM": "vm", "compute instance": "instance", "Kubernetes cluster": "cluster"}


def detect(facts: Facts) -> Iterator[CandidateFinding]:
    report = facts.report
    state = facts.status.state
    if state in (State.COMPLETED, State.ABORTED):
        return
    # Each refusal to deploy begins with the name of its site.
    for reason in report.record.detail.split("; ") if report.record.detail else ():
        site = reason.partition(":")[0]
        yield from _of_message(site if site in report.sites else None, reason, facts)
    if state is State.FAILED and not report.record.detail:  # such as FINISHED:ABANDONED
        matched = _of_message(SERVER, report.record.reported_state, facts)
        yield from (candidate for candidate in matched if candidate.rule.in_state)
    if report.state is State.QUEUED and not report.record.detail:
        yield from _unexplained_wait("queued", None, report.record.submitted, facts)
    if report.hosting:
        yield from _of_message(None, report.hosting.error, facts)
        for site, host in report.hosting.hosts.items():
            if site not in report.hosting.replaced:
                yield from _of_host(site, host, report.hosting.hosts, facts)


def _of_host(site: str, host: Host, hosts: Mapping[str, Host], facts: Facts) -> Iterator[CandidateFinding]:
    if host.state is SiteState.FAILED:
        for text in (host.error, *host.warnings):
            yield from (_dated(candidate, host.ended) for candidate in _of_message(site, text, facts))
        yield _dated(CandidateFinding(named("unknown"), site), host.ended)
    elif host.state is SiteState.UNREACHABLE:
        yield from _of_message(site, host.message, facts)
    elif host.state in WAITING:
        texts = (host.message, *host.warnings, *(host.compute.errors if host.compute else ()))
        # In a log, "retrying" plays an error down. Here it is why the site waits.
        matched = (one for text in texts for one in _of_message(site, text, facts, may_be_benign=False))
        reasons = [candidate for candidate in matched if candidate.rule.standing is not Standing.ENDING]
        if host.state is SiteState.QUEUED and host.compute:
            reasons = [*_of_compute(site, host.compute, hosts), *reasons]
        waited = _seconds_since(host.submitted, facts)
        for reason in reasons:
            yield replace(reason, severity="info") if waited < reason.rule.patience else reason
        if not reasons and host.state is SiteState.QUEUED:
            said = host.message and f"{host.message.rstrip('.')}."
            detail = "".join(f" {part}" for part in (said, str(host.compute or "")) if part)
            yield from _unexplained_wait("host-queued", site, host.submitted, facts, detail=detail)


def _of_compute(site: str, compute: Compute, hosts: Mapping[str, Host]) -> Iterator[CandidateFinding]:
    """Yield why a compute has no node for a queued site, if its state shows that."""

    def candidate(name: str, **words: str) -> CandidateFinding:
        words |= {"compute": compute.name, "state": compute.state or "down"}
        evidence = Evidence(site, None, None, str(compute))
        return CandidateFinding(named(name), site, evidence=evidence, words=words)

    nodes = compute.nodes
    has_room = nodes.get("idle") or nodes.get("preparing")
    can_grow = compute.kind == "cluster" and sum(nodes.values()) < (compute.max_nodes or 0)
    if compute.up is False:
        yield candidate(_RULE_WHEN_DOWN.get(compute.kind or "", "node"))
    elif not has_room and (nodes.get("unusable") or nodes.get("preempted")):
        yield candidate("node" if nodes.get("unusable") else "preempted")
    elif compute.holders and compute.kind and not (has_room or can_grow):
        own = {name: other for other, host in hosts.items() for name in (host.id, host.name)}
        strangers = [holder for holder in compute.holders if holder not in own]
        holders = strangers or [own[holder] for holder in compute.holders]
        yield candidate("held" if strangers else "held-by-the-run", holders=wording.listed(holders))


def _of_message(
    site: str | None, text: str | None, facts: Facts, *, may_be_benign: bool = True
) -> Iterator[CandidateFinding]:
    """Yield a candidate if a platform's message fits a rule."""
    if text and (rule := facts.matcher.of_text(text, may_be_benign=may_be_benign)):
        words = words_in(rule.pattern, text)
        if rule.any_exception:
            words = {"exception": exception_in(text), "where": ""}
        evidence = Evidence(site or SERVER, None, None, text)
        raised = words.get("exception", "")
        yield CandidateFinding(
            rule, words.get("site", site), evidence=evidence, words=words, traceback=raised
        )


def _unexplained_wait(
    name: str, site: str | None, since: datetime | None, facts: Facts, **words: str
) -> Iterator[CandidateFinding]:
    rule = named(name)
    waited = _seconds_since(since, facts)
    if waited >= _WORTH_A_NOTE:
        words["waited"] = wording.duration(waited // 60 * 60)
        yield CandidateFinding(rule, site, words=words, severity="info" if waited < rule.patience else None)


def _dated(candidate: CandidateFinding, moment: datetime | None) -> CandidateFinding:
    return replace(candidate, at=to_millis(moment)) if moment else candidate


def _seconds_since(moment: datetime | None, facts: Facts) -> float:
    return (facts.now - to_millis(moment)) / 1000 if moment else 0
