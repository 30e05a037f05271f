"""The pack that ships in the wheel: a morphable face and small networks."""
