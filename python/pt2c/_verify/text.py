"""What `pt2c verify` prints."""

from collections.abc import Iterable

from pt2c import _native
from pt2c.results import Comparison, Divergence, Trial, VerifyResult


def printable_lines(lines: Iterable[str]) -> str:
    """Escapes control characters, so that text from a model cannot steer a terminal."""
    return "\n".join(_native.printable(line.encode(errors="backslashreplace")) for line in lines)


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _comparison_text(each: Comparison) -> str:
    errors = f"error {each.error:.2g}, allowed {each.allowed:.2g}"
    if each.loss is not None:
        errors = f"loss {each.loss:.3g}"
    if each.cosine is not None:
        errors += f" ({each.signal_to_noise:.1f} dB), cosine {each.cosine:.5f}"
    if each.top1_agreement is not None:
        errors += f", top-1 agreement {each.top1_agreement:.1%}"
        errors += f", KL divergence {each.kl_divergence:.3g}"
    return f"{each.name}: {each.type}: {errors}" + (f"; {each.mismatch}" if each.mismatch else "")


def trial_text(trial: Trial) -> str:
    lines = [trial.title]
    if trial.skipped:
        lines.append(f"  skipped   {trial.skipped}")
    if trial.failure:
        lines.append(f"  MISMATCH  {trial.failure}")
    for each in trial.outputs:
        lines.append(f"  {'MISMATCH' if each.mismatch else 'ok':8}  {_comparison_text(each)}")
    return printable_lines(lines)


def _divergence_lines(found: Divergence) -> list[str]:
    lines = [f"the first node that diverges is {found.node} ({found.op})"]
    if at := found.location:
        module = f" (module {at.module})" if at.module else ""
        lines.append(f"  --> {at.file}:{at.line}, in {at.function}{module}")
        if at.source:
            gutter = " " * len(str(at.line)) + " |"
            lines += [gutter, f"{at.line} |     {at.source}", gutter]
    notes = (_comparison_text(found.comparison), *found.notes)
    return lines + [f"   = note: {note}" for note in notes]


def conclusion_text(result: VerifyResult) -> str:
    placement = [printable_lines(result.placement.splitlines())] if result.placement else []
    return "\n".join([*placement, _verdict_text(result)])


def _verdict_text(result: VerifyResult) -> str:
    ran = [trial for trial in result.trials if not trial.skipped]
    skipped = len(result.trials) - len(ran)
    total = f"{len(ran)} run{'s' * (len(ran) != 1)}" + (f" ({skipped} skipped)" if skipped else "")
    losses = [each.loss for trial in ran for each in trial.outputs if each.loss is not None]
    if result.ok and losses:
        return f"the quantised model has a loss of up to {max(losses):.3g} in {total}"
    if result.ok:
        return f"the model agrees with PyTorch in {total}"
    lines = ["", *_divergence_lines(result.divergence), ""] if result.divergence else []
    if losses and ran[0].title.startswith("the example"):
        lines.append("if the example inputs are not like real ones, give some with --inputs")
    failed = sum(not trial.ok for trial in ran)
    return printable_lines([*lines, f"the model differs from PyTorch in {failed} of {total}"])


def result_text(result: VerifyResult) -> str:
    return "\n".join([*map(trial_text, result.trials), conclusion_text(result)])
