from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    """One group of settings. The YAML files under conf/ hold the defaults and say what each key means."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
