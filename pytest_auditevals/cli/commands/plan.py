"""`auditevals plan`: size a goldset and a run before paying for either."""

from dataclasses import asdict
from math import ceil
from typing import Annotated, Literal

import typer

from pytest_auditevals.cli.output import JsonFlag, print_json, say
from pytest_auditevals.errors import InputError, refuse
from pytest_auditevals.wording import as_given, count, percent

plan = typer.Typer(help="Size a goldset and a run before paying for either.", no_args_is_help=True)

SMALLEST = 1e-9  # A share nearer than this to an end that it may not reach leads to sizes beyond any use.
MOST_SIMULATED_CASES = 100_000

Confidence = Annotated[float, typer.Option(help="How sure the claim must be.")]
CasesPerGroup = Annotated[int, typer.Option(min=1, max=10**6, help="Cases that share a document or group.")]
Correlation = Annotated[
    float, typer.Option(help="How alike the results of one group's cases are: 0 unrelated, 1 the same.")
]


@plan.command("repeats")
def plan_repeats(
    miss_rate: Annotated[float | None, typer.Option(help="How often the miss happens, such as 0.3.")] = None,
    pilot: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Take the rate from this run's flakiest finding instead."),
    ] = None,
    confidence: Confidence = 0.95,
    repeats: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Show what this many repeats leave unseen instead.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """How many repeats until a miss of a given rate would have shown."""
    if (miss_rate is None) == (pilot is None):
        raise InputError("Give exactly one of --miss-rate and --pilot.")
    refuse(
        ([] if miss_rate is None else _share("--miss-rate", miss_rate, one=True)) + _confidence(confidence)
    )
    from pytest_auditevals.stats.sizing import repeats_needed

    figures, lines = {}, []
    if miss_rate is None:
        from pytest_auditevals.gate.opening import open_run
        from pytest_auditevals.preflight.pilot import flakes

        flakiest, rarest = flakes(open_run(str(pilot)))
        miss_rate, most = flakiest.rate, repeats_needed(rarest.rate, confidence)
        figures = {"pilot": asdict(flakiest), "rarest": asdict(rarest) | {"repeats": most}}
        lines = [f"The pilot's flakiest: {flakiest}."]
        if rarest.rate < miss_rate:
            lines.append(f"Its rarest miss would take {count(most, 'repeat')}: {rarest}.")
    needed = repeats_needed(miss_rate, confidence)
    repeats = repeats or needed
    unseen = (1 - miss_rate) ** repeats
    _answer(
        as_json,
        {
            "repeats": repeats,
            "chance_unseen": unseen,
            "repeats_needed": needed,
            "miss_rate": miss_rate,
            "confidence": confidence,
            **figures,
        },
        *lines,
        f"Run each case {count(needed, 'time')} to see, with {as_given(confidence)} confidence, "
        f"a miss that happens {as_given(miss_rate)} of the time.",
        f"After {count(repeats, 'repeat')}, the chance that it has not shown is {_chance(unseen)}.",
    )


@plan.command("cases")
def plan_cases(
    tolerable: Annotated[float, typer.Option(help="The highest miss rate you can accept, such as 0.05.")],
    expected: Annotated[float, typer.Option(help="The miss rate you expect to see.")] = 0.0,
    confidence: Confidence = 0.95,
    as_json: JsonFlag = False,
) -> None:
    """How many cases show that the miss rate is tolerable, by audit attribute sampling."""
    refuse(
        _share("--tolerable", tolerable) + _share("--expected", expected, zero=True) + _confidence(confidence)
    )
    if expected >= tolerable:
        raise InputError(
            f"--expected {expected} is not below --tolerable {tolerable}, so no number of cases is enough. "
            "Improve the system, or tolerate more."
        )
    from pytest_auditevals.stats.intervals import exact_interval
    from pytest_auditevals.stats.sizing import cases_needed

    size = cases_needed(tolerable, expected, confidence)
    if size is None:
        raise InputError(
            f"--expected {expected} is too close to --tolerable {tolerable} for a goldset of any practical "
            "size. Leave more room between them."
        )
    cases, misses = size
    upper = exact_interval(misses, cases, 1 - confidence)[1]
    _answer(
        as_json,
        {
            "cases": cases,
            "misses_allowed": misses,
            "upper_bound": upper,
            "tolerable": tolerable,
            "expected": expected,
            "confidence": confidence,
        },
        f"Test {count(cases, 'case')}. With {f'at most {misses:,}' if misses else 'none'} missed, the miss "
        f"rate is at most {as_given(tolerable)}, with {as_given(confidence)} confidence.",
        "They must come from as many separate documents. Repeats, and more cases from the same document, "
        "do not count.",
    )


@plan.command("precision")
def plan_precision(
    rate: Annotated[float, typer.Option(help="The rate you expect, such as a recall of 0.8.")],
    margin: Annotated[float, typer.Option(help="Half the width of the interval you want, such as 0.05.")],
    prevalence: Annotated[float, typer.Option(help="The share of cases that are positives.")] = 1.0,
    cases_per_group: CasesPerGroup = 1,
    correlation: Correlation = 0.3,
    confidence: Confidence = 0.95,
    as_json: JsonFlag = False,
) -> None:
    """How many positives, and cases in all, measure a rate to within a margin."""
    refuse(
        _share("--rate", rate)
        + _share("--margin", margin)
        + _share("--prevalence", prevalence, one=True)
        + _share("--correlation", correlation, zero=True, one=True)
        + _confidence(confidence)
    )
    from pytest_auditevals.stats import sizing

    effect = sizing.design_effect(cases_per_group, correlation)
    positives = sizing.positives_needed(rate, margin, confidence, effect)
    exact = sizing.exact_positives_needed(rate, margin, confidence, effect)
    if exact is None:
        raise InputError(f"--margin {margin} needs over {sizing.MOST_CASES:,} positives. Give a wider one.")
    cases = sizing.cases_holding(positives, prevalence)
    groups = ceil(cases / cases_per_group)
    lines = [
        f"Label {count(positives, 'positive')} to measure a rate near {as_given(rate)} to within "
        f"{margin * 100:g} points, with {as_given(confidence)} confidence."
    ]
    if cases_per_group > 1:
        lines.append(
            f"That allows for groups of {cases_per_group:,} cases with correlation {correlation:g}, in which "
            f"{effect:g} cases are worth one independent case."
        )
    lead = "That is" if prevalence == 1 else f"If {as_given(prevalence)} of cases are positives, that is"
    lines += [
        f"{lead} {count(cases, 'case')} from {count(groups, 'separate document')}.",
        "This is the normal approximation. For both ends of the exact interval to be within the "
        f"margin, label {count(exact, 'positive')}.",
    ]
    figures = {
        "positives": positives,
        "exact_positives": exact,
        "cases": cases,
        "groups": groups,
        "design_effect": effect,
        "rate": rate,
        "margin": margin,
        "prevalence": prevalence,
        "confidence": confidence,
    }
    _answer(as_json, figures, *lines)


@plan.command("power")
def plan_power(
    rate: Annotated[float, typer.Option(help="The system's true rate; in a comparison, the first's.")],
    groups: Annotated[int, typer.Option(min=1, help="Separate documents or groups.")],
    cases_per_group: CasesPerGroup = 1,
    repeats: Annotated[int, typer.Option(min=1, max=10**6, help="Repeats of each case.")] = 1,
    at_least: Annotated[float | None, typer.Option(help="Ask about a bar with this at_least.")] = None,
    at_most: Annotated[float | None, typer.Option(help="Ask about a bar with this at_most.")] = None,
    max_misses: Annotated[
        int | None, typer.Option(min=0, help="Ask about a bar with this max_misses.")
    ] = None,
    difference: Annotated[
        float | None, typer.Option(help="Ask about a comparison: the second's true rate minus the first's.")
    ] = None,
    confidence: Annotated[
        float | None, typer.Option(help="The bar's confidence, if it has one. A comparison's is 0.95.")
    ] = None,
    interval: Annotated[
        Literal["new", "rerun"], typer.Option(help="The interval of the bar's bound.")
    ] = "new",
    correlation: Correlation = 0.3,
    consistency: Annotated[
        float, typer.Option(help="How alike one case's repeats are: 0 no more than its group's, 1 the same.")
    ] = 0.7,
    similarity: Annotated[
        float, typer.Option(help="The share of groups in which two systems find the same cases hard.")
    ] = 0.5,
    simulations: Annotated[
        int | None, typer.Option(min=1, max=10**6, help="Runs to simulate: 200 to 2,000 unless given.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the simulation.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """The chance that a bar passes or a difference is found, by simulating the design."""
    shares = {
        "rate": rate,
        "at_least": at_least,
        "at_most": at_most,
        "correlation": correlation,
        "consistency": consistency,
        "similarity": similarity,
    }
    questions = {"at_least": at_least, "at_most": at_most, "max_misses": max_misses, "difference": difference}
    asked = {name: value for name, value in questions.items() if value is not None}
    problems = [
        problem
        for name, value in shares.items()
        if value is not None
        for problem in _share(f"--{name.replace('_', '-')}", value, zero=True, one=True)
    ]
    if difference is not None and not problems and not 0 <= round(rate + difference, 12) <= 1:
        problems.append(
            f"--rate {rate} plus --difference {difference} is not from 0 to 1. Ten points is 0.1."
        )
    if len(asked) != 1:
        problems.append("Give exactly one of --at-least, --at-most, --max-misses and --difference.")
    if confidence is not None:
        problems += _confidence(confidence)
        if max_misses is not None:
            problems.append("--max-misses is a count and has no bound. Leave out --confidence.")
    if interval == "rerun" and (confidence is None or difference is not None):
        problems.append("--interval rerun is for a bar with --confidence. Add that, or leave it out.")
    if groups * cases_per_group > MOST_SIMULATED_CASES:
        problems.append(f"At most {MOST_SIMULATED_CASES:,} cases can be simulated. Give fewer --groups.")
    refuse(problems)
    from pytest_auditevals.stats.paired import least_p_value
    from pytest_auditevals.stats.power import Design, bar_power, difference_power

    # A ceiling on a rate is a floor on its opposite, and the intervals are symmetric.
    hit_rate = rate if at_most is None else 1 - rate
    design = Design(groups, cases_per_group, repeats, hit_rate, correlation, consistency)
    assumed = {"correlation": correlation, "consistency": consistency}
    if difference is not None:
        confidence = confidence or 0.95
        assumed["similarity"] = similarity
        result = difference_power(
            design, difference, similarity, confidence, simulations=simulations, seed=seed
        )
        event = (
            f"a comparison tells a true rate of {as_given(rate)} from one of {as_given(rate + difference)}"
        )
        hopeless = least_p_value(groups) > 1 - confidence
    else:
        if at_least is not None:
            floor, bar = at_least, f"at least {as_given(at_least)}"
        elif at_most is not None:
            floor, bar = 1 - at_most, f"at most {as_given(at_most)}"
        else:
            floor, bar = 1 - (max_misses or 0) / design.trials, f"{max_misses} or fewer misses"
        rerun = interval == "rerun"
        result = bar_power(design, floor, confidence, rerun=rerun, simulations=simulations, seed=seed)
        event = f"a system with a true rate of {as_given(rate)} passes a bar of {bar}"
        perfect = Design(groups, cases_per_group, repeats, 1, 0, 0)
        hopeless = not bar_power(perfect, floor, confidence, rerun=rerun, simulations=1).power
    if confidence:
        event += f" with {as_given(confidence)} confidence"
    low, high = result.interval
    _answer(
        as_json,
        asdict(result)
        | {"attainable": not hopeless, "seed": seed, "rate": rate, "confidence": confidence}
        | {"groups": groups, "cases_per_group": cases_per_group, "repeats": repeats}
        | asked
        | assumed,
        f"The chance is {_chance(result.power)} that {event}.",
        *(["Even a perfect result on so few groups would not be enough."] if hopeless else []),
        f"Design: {count(groups, 'group')} of {count(cases_per_group, 'case')}, "
        f"{count(repeats, 'repeat')} each.",
        f"Assumed: {', '.join(f'--{name} {value:g}' for name, value in assumed.items())}.",
        f"From {count(result.simulations, 'simulated run')}, which put the chance between {_chance(low)} "
        f"and {_chance(high)}.",
    )


def _share(option: str, value: float, *, zero: bool = False, one: bool = False) -> list[str]:
    """What is wrong with a share, which may be exactly 0 or 1 only where that is allowed."""
    if (0 if zero else SMALLEST) <= value <= (1 if one else 1 - SMALLEST):
        return []
    start = "at least 0" if zero else f"at least {SMALLEST:g}" if 0 < value < SMALLEST else "above 0"
    hint = f" Write {value:g}% as {value / 100:g}." if 1 < value < 100 else ""
    return [f"{option} is {value}, but must be {start} and {'at most' if one else 'below'} 1.{hint}"]


def _confidence(value: float) -> list[str]:
    if 0 < value < 0.5:  # Most likely the risk, which would give a size far too small.
        return [f"--confidence is {value}, but must be at least 0.5. For that risk, give {1 - value:g}."]
    return _share("--confidence", value)


def _answer(as_json: bool, figures: object, *lines: str) -> None:
    if as_json:
        print_json(figures)
    else:
        say(*lines)


def _chance(share: float) -> str:
    """To three digits, since a small chance matters. Those must not round a large one up to certainty."""
    return percent(share) if 0.999 < share < 1 else f"{share * 100:.3g}%"
