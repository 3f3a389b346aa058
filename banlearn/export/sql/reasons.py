"""The reasons of `model/reasons.py`: each row is scored as it is, and once more with each value made typical."""

from itertools import accumulate

from banlearn.export.sql.dialects import Dialect
from banlearn.export.sql.syntax import Layer, case, either
from banlearn.export.tabulation import Tabulation
from banlearn.model.model import Model
from banlearn.model.reasons import DECIMALS, LEAST_FALL

AS_IT_IS = -1  # The variant in which no value is typical. Any other is the position of the attribute whose value is.
ENDING = f"WHERE variant = {AS_IT_IS} ORDER BY row_place"


def variant_layers(tabulation: Tabulation, dialect: Dialect) -> list[Layer]:
    """They come between the levels and the scores. A `finding` numbers a level among those of all attributes."""
    columns = {"variant": "variants.attribute"}
    for i, (typical, gap) in enumerate(zip(tabulation.n_levels, tabulation.gap_codes, strict=True)):
        columns[f"code_{i}"] = either(f"variants.attribute = {i} AND code_{i} < {gap}", typical, f"code_{i}")
    starts = accumulate(tabulation.n_levels[:-1], initial=0)
    columns["finding"] = case("variants.attribute", ((i, f"{start} + code_{i}") for i, start in enumerate(starts)))
    attributes = ", ".join(f"({i})" for i in range(len(tabulation.n_levels)))
    variants = dialect.rows_of(f"(SELECT {AS_IT_IS} AS attribute UNION ALL VALUES {attributes})", ["attribute"])
    join = f"CROSS JOIN {variants} AS variants"
    return [
        Layer("ban_rows", {"row_place": "ROW_NUMBER() OVER ()"}),
        Layer("ban_variants", columns, "For the reasons, score each row again with each value typical.", join),
    ]


def reason_layers(model: Model, n_reasons: int, positive: int | None, dialect: Dialect) -> list[Layer]:
    """They give reason_0, reason_1 and so on. These are about the `positive` class, or else the predicted one."""
    classes = range(len(model.classes))

    def of_row(expression: str) -> str:
        return f"MAX({expression}) OVER (PARTITION BY row_place)"

    def actual(expression: str) -> str:
        return of_row(either(f"variant = {AS_IT_IS}", expression))

    def score_of(position: str) -> str:
        return case(position, ((c, f"score_{c}") for c in classes))

    others = {f"other_{c}": either(f"subject = {c}", dialect.number(-float("inf")), f"score_{c}") for c in classes}
    fall = f"ROUND(({actual('log_odds')} - log_odds) * 1e{DECIMALS}) / 1e{DECIMALS}"
    rank = "ROW_NUMBER() OVER (PARTITION BY row_place ORDER BY fall DESC, variant) - 1"
    findings = [f"{attribute.name}: {level}" for attribute in model.schema.attributes for level in attribute.levels]
    text = f"{dialect.text_at(findings, 'finding')} || ' (+' || {dialect.two_decimals('fall')} || ')'"
    is_reason = f"fall_rank < {n_reasons} AND fall >= {dialect.number(LEAST_FALL)}"
    return [
        Layer(
            "ban_subjects",
            {"subject": "predicted" if positive is None else str(positive)},
            "A reason is a fall in the log-odds of one class against its best rival.",
        ),
        Layer("ban_others", others),
        Layer("ban_best_other", {"best_other": dialect.greatest([*others])}),
        Layer(
            "ban_pairs",
            {"subject": actual("subject"), "rival": actual(case("best_other", zip(others, classes, strict=True)))},
        ),
        Layer("ban_log_odds", {"log_odds": f"{score_of('subject')} - {score_of('rival')}"}),
        Layer("ban_falls", {"fall": fall}),
        Layer("ban_ranks", {"fall_rank": rank}),
        Layer("ban_texts", {"reason": either(is_reason, text)}),
        Layer("ban_reasons", {f"reason_{k}": of_row(either(f"fall_rank = {k}", "reason")) for k in range(n_reasons)}),
    ]
