"""The frames of an exec stream. The first byte of each is its channel."""

STDIN, STDOUT, STDERR, STATUS, RESIZE = range(5)
CLOSE = 255  # The second byte is the channel that has ended. Only v5 has it.

PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")
