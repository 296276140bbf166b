"""The stages that a model can list, one to a file."""

from detector.stages.gradient import Gradient
from detector.stages.haar import Haar
from detector.stages.moments import Moments
from detector.stages.proposer import Proposer
from detector.stages.retinal import Retinal
from detector.stages.skin_rules import SkinRules
from detector.stages.skin_table import SkinTable
from detector.stages.verifier import Verifier

AnyStage = Gradient | Haar | Moments | Proposer | Retinal | SkinRules | SkinTable | Verifier
