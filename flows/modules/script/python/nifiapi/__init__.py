"""What a NiFi 2 processor in Python imports. The names are NiFi's, and Sluice's worker is behind them."""
