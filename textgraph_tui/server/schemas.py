"""The bodies of requests and responses, which are also the OpenAPI schemas."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.training.predictions import Prediction

MOST_EXPLAINED = 16

JsonRow = dict[str, str | int | float | bool | None]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class PredictBody(_Body):
    texts: list[str] | None = Field(None, fail_fast=True, examples=[["Where is my new card?"]])
    rows: list[JsonRow] | None = Field(
        None,
        fail_fast=True,
        description="In place of texts and features: objects with the model's columns, by name.",
    )
    ids: list[str] | None = Field(
        None, fail_fast=True, description="Default: each text's position."
    )
    features: list[JsonRow] | None = Field(
        None,
        fail_fast=True,
        description="For each text, its values of the model's feature columns.",
    )
    top: int | None = Field(None, ge=0, description="List this many of the most probable classes.")
    min_probability: float | None = Field(None, ge=0, le=1, description="Abstain below this.")
    precision: float | None = Field(
        None, gt=0, le=1, description="Abstain to reach this precision."
    )
    max_novelty: float | None = Field(None, ge=0, le=1, description="Abstain above this.")
    recall: dict[str, float] | None = Field(
        None, description="Give each of these classes wherever needed to find that share of it."
    )
    threshold: dict[str, float] | None = Field(
        None, description="Give each of these classes wherever its probability reaches that."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.texts is None) == (self.rows is None):
            raise ValueError("give either texts or rows")
        if self.rows is not None and self.features is not None:
            raise ValueError("put the features in the rows")
        if self.ids is not None and len(self.ids) != self.size:
            raise ValueError("ids must have one id for each of the texts")
        if self.features is not None and len(self.features) != self.size:
            raise ValueError("features must have one object for each of the texts")
        if self.min_probability is not None and self.precision is not None:
            raise ValueError("give min_probability or precision, not both")
        return self

    @property
    def size(self) -> int:
        return len(self.texts or self.rows or ())

    @property
    def abstention(self) -> AbstentionSettings:
        names = (each.name for each in AbstentionSettings.options())
        return AbstentionSettings(**{name: getattr(self, name) for name in names})


class PredictResponse(BaseModel):
    predictions: list[Prediction]
    warnings: list[str] = Field([], description="Present if columns were missing.")


class ExplainBody(_Body):
    text: str | None = Field(None, examples=["Where is my new card?"])
    texts: list[str] | None = Field(
        None,
        fail_fast=True,
        max_length=MOST_EXPLAINED,
        description='In place of text. The answer is then {"explanations": [...]}.',
    )
    rows: list[JsonRow] | None = Field(
        None,
        fail_fast=True,
        max_length=MOST_EXPLAINED,
        description="In place of texts: objects with the model's columns, by name.",
    )
    label: str | None = Field(None, description="Explain this label. Default: the most probable.")
    against: str | None = Field(None, description="Explain the gap to this label.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.text, self.texts, self.rows].count(None) != 2:
            raise ValueError("give either text or texts or rows")
        return self


class Health(BaseModel):
    status: str
    model: str
    max_body_bytes: int
    max_texts: int


class Problem(BaseModel):
    detail: str = Field(description="What is wrong with the request.")
