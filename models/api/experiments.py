"""An A/B test and its arms."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from maywant.models.api.fields import Id, Number, Request, Time


class Arm(Request):
    name: Id
    weight: Annotated[float, Field(gt=0, le=1_000), Number] = 1
    card: bool = Field(True, description="False for shoppers who are shown no card.")
    release: Id | None = Field(None, description="By default, whichever release is active.")


class Experiment(Request):
    """The first arm is the control that the report compares the others with."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"name": "spring", "arms": [{"name": "control", "card": False}, {"name": "card"}]}
            ]
        }
    )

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
