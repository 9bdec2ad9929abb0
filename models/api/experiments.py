"""An A/B test and its arms."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from maywant.models.api.fields import Id, Time


class Arm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Id
    weight: float = Field(1, gt=0, le=1_000)
    card: bool = Field(True, description="False for shoppers who are shown no card.")
    release: Id | None = Field(None, description="By default, whichever release is active.")


class Experiment(BaseModel):
    """The first arm is the control that the report compares the others with."""

    model_config = ConfigDict(extra="forbid")

    name: Id
    arms: list[Arm] = Field(min_length=2, max_length=8)
    started: Time | None = Field(None, description="Set by the service.")

    @model_validator(mode="after")
    def _arms_differ(self) -> Self:
        if len({arm.name for arm in self.arms}) < len(self.arms):
            raise ValueError("arms need different names")
        return self

    @property
    def releases(self) -> set[str]:
        return {arm.release for arm in self.arms if arm.release}
