"""The ViT and the U-Net of VARC ("ARC Is a Vision Problem!", Hu et al., 2025). docs/varc.md describes them."""
