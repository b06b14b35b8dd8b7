apiVersion: v2
name: website-operator
version: 0.1.0
