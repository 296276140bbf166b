"""The stages that a model can list, one to a file."""

from detector.stages.proposer import Proposer
from detector.stages.skin_table import SkinTable
from detector.stages.verifier import Verifier

AnyStage = Proposer | SkinTable | Verifier
