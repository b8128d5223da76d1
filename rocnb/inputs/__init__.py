"""The one input layer: cells become numbers or labels, and columns become outcomes or markers."""
