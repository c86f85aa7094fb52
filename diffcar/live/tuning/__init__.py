"""The page's sliders, bands, lights and fits."""
