"""Weber's growth score, and the 3-regular graph behind it."""
