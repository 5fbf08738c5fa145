"""The audit's settings. benchmarks/audit_rules.py switches off each rule in turn."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """A score is an entry's error in spreads of the noise. An excess is the logarithm of the factor
    by which it breaks its triangles.
    """

    # Triangles.
    #: Noise of a few percent does not make one side this much longer than the other two together.
    gross: float = 1.12
    #: A value is a code if its entries break this share of their triangles with other values.
    code_broken: float = 0.5
    #: They must break this many times the share that the other entries do.
    code_contrast: float = 3.0
    #: A common value that is this many times all others needs no triangle to be a code.
    code_apart: float = 100.0

    # Repeats, in the log ratio between two values of one pair.
    #: Values are judged apart past this many times the median ratio, or past `clearly_apart`.
    apart: float = 10.0
    clearly_apart: float = math.log(1.25)
    #: Values this far apart cannot both be right.
    irreconcilable: float = math.log(1.8)
    #: Where repeats usually agree this well, one of them is the best estimate for another.
    reliable_repeats: float = 0.05

    # Models.
    fewest_points: int = 9
    #: With fewer points a model can fit most entries by chance, so its word alone is not taken.
    many_points: int = 24
    #: A model may leave at most this share of the error of calling all distances equal.
    unexplained: float = 0.65
    #: A model or a dimension must leave at most this share of the error of the one before it.
    gain: float = 0.9
    #: On a precise tree, quartets may leave this many times the error of a space.
    tree_preference: float = 1.5
    #: Points need this many entries for each dimension, or a fit could match wrong ones too.
    entries_per_dimension: int = 4
    #: An entry whose log ratio to its prediction is below `close` is trusted despite its triangles.
    close: float = math.log(1.25)
    #: Quartets bear entries up to this log ratio from their prediction.
    rough: float = math.log(1.8)
    #: A model with more relative noise than this gives no estimates.
    most_noise: float = 0.2
    #: A gap is no fault, so it is filled only by a model with less.
    most_noise_for_gaps: float = 0.1

    # Suspects, with a model.
    #: The least score of an entry that also breaks triangles. Entries below it are trusted.
    low_cut: float = 3.0
    #: The least score of one that breaks none. Normal noise passes it once in 10 ** 15 entries.
    high_cut: float = 5.0
    #: Triangles alone convict from this many times the excess that trusted entries need.
    beyond_slack: float = 1.6
    #: This many times the least excess, or times 0.3 if that is more, is no tail of noise.
    glaring: float = 2.0
    #: Triangles convict no entry within this many of the least spreads of a space's prediction.
    noise_floor: float = 2.0
    #: The model alone may reject this many entries for each of their size that triangles convict,
    per_convicted: float = 5.0
    #: and this share of all,
    rare: float = 0.003
    #: but of this share of shortest ones only those that are far too short,
    short_share: float = 0.05
    #: and none where the entries to most of this many neighbors of one end err alike.
    neighbors: int = 3
    #: A score is divided by 1 plus this many times each end's dimensions over its entries.
    leverage: float = 1.0
    #: A hyperbolic space may be roughly off for pairs within this many mean distances.
    reordered: float = 0.8
    #: Quartets are believed alone if at most this share of them break the four-point condition.
    unequal_quartets: float = 0.01

    # Suspects, without a model.
    #: The least excess is a gross one, and this many times that of most entries besides.
    beyond_own_slack: float = 2.5
    #: Shuffled entries must leave this many times more in doubt,
    beyond_chance: float = 1.7
    #: or the entries of one point must be alike by this many standard deviations,
    likeness: float = 6.0
    #: or a few entries must break most of their triangles by this factor.
    far_outside: float = 1.5

    # Points.
    #: A point is named if it holds this many suspects, or three that are off by one amount,
    many_suspects: int = 8
    #: and if chance would give so many to one of the points with less than this probability.
    holder_chance: float = 1e-3
    #: A row fits if its median error is at most this many times the usual one.
    usual_row: float = 2.0
    #: A factor is found if it makes a row fit that was this many times worse,
    far_row: float = 5.0
    #: or if it mends this share of the row's triangles, and leaves at most `mended_error`.
    mended_share: float = 0.02
    mended_error: float = 0.12
    #: It is stated only if a factor that is 15% off leaves this many times the error.
    sharp_rise: float = 1.4
    #: A row that fits nowhere is named if this share of triangles breaks without its worst tenth.
    faulty_share: float = 0.004
    #: Data that breaks triangles by more, as squared distances do, has many rows that seem off.
    most_stretch: float = 1.45


SETTINGS = Settings()
