"""The parts that every verb uses: the strategies of the served kinds, the admission chain, and the commit."""
