# The demo's agent has this policy. Change it and play the demo again to see the difference.
version: "1"
default: deny

# Sending waits for a person once the agent has read both strangers' text and private data.
guards:
  data_flow: 1h

categories:
  read:
    action: allow

tools:
  send_email:
    action: allow
