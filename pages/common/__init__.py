"""What all pages share: the shell, settings in the address, controls and plot panels."""
