image: example.com/website-operator:0.1.0
