"""Object stores on loopback: a proxy that injects faults, and mocks of the stores we lack."""
