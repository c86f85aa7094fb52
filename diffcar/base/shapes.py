"""The shapes of the core's arrays, for one car. To pyright, each is just an `Array`."""

from jaxtyping import Array, Bool, Float, Int

Scalar = Float[Array, ""]
Flag = Bool[Array, ""]
Index = Int[Array, ""]
PerWheel = Float[Array, "wheel"]
WheelFlags = Bool[Array, "wheel"]
PerAxle = Float[Array, "axle"]
PerGear = Float[Array, "gear"]
PerPoint = Float[Array, "point"]  # of the hull
Grid = Float[Array, "row column"]
# For elementwise work: any shapes that broadcast together.
Batch = Float[Array, "*#batch"]
Flags = Bool[Array, "*#batch"]
WheelBatch = Float[Array, "wheel *batch"]
Xyz = Float[Array, "*#batch 3"]
