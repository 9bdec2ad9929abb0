apiVersion: v2
name: maywant
description: Query suggestions, search ranking, conversion scores and topics for an online shop
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
