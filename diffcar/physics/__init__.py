"""The step, and a file per car part. Wheels lie on axis 0; any batch axes trail."""
