# A kind shaped like the Gateway API's HTTPRoute: nested lists, defaults, patterns and CEL rules at each level.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.bench.example.com}
spec:
  group: bench.example.com
  scope: Namespaced
  names: {kind: Route, plural: routes}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              properties:
                hostnames:
                  type: array
                  maxItems: 16
                  items: {type: string, maxLength: 253, pattern: '^(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*$'}
                parentRefs:
                  type: array
                  maxItems: 32
                  x-kubernetes-validations:
                    - rule: >-
                        self.all(a, self.exists_one(b, a.kind == b.kind && a.name == b.name
                        && has(a.sectionName) == has(b.sectionName)
                        && (!has(a.sectionName) || a.sectionName == b.sectionName)))
                      message: a parent may be named once
                    - rule: self.all(a, has(a.sectionName) || self.filter(b, b.name == a.name).size() == 1)
                      message: a parent that is named twice needs sections
                  items:
                    type: object
                    required: [name]
                    properties:
                      kind: {type: string, maxLength: 63, default: Gateway}
                      name: &name {type: string, minLength: 1, maxLength: 253}
                      sectionName: *name
                rules:
                  type: array
                  maxItems: 16
                  x-kubernetes-validations:
                    - rule: self.map(r, r.matches.size()).sum() <= 128
                      message: a route has at most 128 matches
                  items:
                    type: object
                    x-kubernetes-validations:
                      - rule: "!has(self.backendRefs) || !has(self.filters) || self.filters.all(f, !has(f.redirect))"
                        message: a rule that redirects has no backends
                      - rule: >-
                          !has(self.filters) || !self.filters.exists(f, has(f.rewrite))
                          || self.matches.size() == 1 && self.matches[0].path.type == 'PathPrefix'
                        message: a rewrite needs one prefix to replace
                    properties:
                      matches:
                        type: array
                        maxItems: 64
                        default: [{path: {type: PathPrefix, value: /}}]
                        items:
                          type: object
                          properties:
                            method: {type: string, enum: [GET, POST, PUT, DELETE]}
                            headers: &headers
                              type: array
                              maxItems: 16
                              x-kubernetes-list-type: map
                              x-kubernetes-list-map-keys: [name]
                              items:
                                type: object
                                required: [name, value]
                                properties:
                                  name: {type: string, maxLength: 256, pattern: '^[A-Za-z0-9-]+$'}
                                  value: {type: string, maxLength: 4096}
                            path:
                              type: object
                              default: {type: PathPrefix, value: /}
                              properties:
                                type: {type: string, enum: [Exact, PathPrefix, Pattern], default: PathPrefix}
                                value: {type: string, maxLength: 1024, default: /}
                              x-kubernetes-validations:
                                - rule: self.type == 'Pattern' || self.value.startsWith('/')
                                - rule: self.type == 'Pattern' || !self.value.contains('//')
                                - rule: self.type == 'Pattern' || !self.value.contains('/../')
                                - rule: self.type == 'Pattern' || !self.value.contains('#')
                                - rule: "!(self.type in ['Exact', 'PathPrefix']) || !self.value.endsWith('/.')"
                                - rule: self.type == 'Pattern' || self.value.matches('^[-A-Za-z0-9/._~]+$')
                      filters:
                        type: array
                        maxItems: 16
                        x-kubernetes-validations:
                          - rule: self.filter(f, f.type == 'SetHeaders').size() <= 1
                          - rule: self.filter(f, f.type == 'Rewrite').size() <= 1
                          - rule: "!(self.exists(f, f.type == 'Redirect') && self.exists(f, f.type == 'Rewrite'))"
                        items:
                          type: object
                          required: [type]
                          x-kubernetes-validations:
                            - rule: has(self.headers) == (self.type == 'SetHeaders')
                            - rule: has(self.rewrite) == (self.type == 'Rewrite')
                            - rule: has(self.redirect) == (self.type == 'Redirect')
                          properties:
                            type: {type: string, enum: [SetHeaders, Rewrite, Redirect]}
                            headers: *headers
                            rewrite: *name
                            redirect: *name
                      backendRefs:
                        type: array
                        maxItems: 16
                        items:
                          type: object
                          required: [name]
                          x-kubernetes-validations:
                            - rule: self.kind != 'Service' || has(self.port)
                              message: a Service needs a port
                          properties:
                            kind: {type: string, maxLength: 63, default: Service}
                            name: *name
                            port: {type: integer, minimum: 1, maximum: 65535}
                            weight: {type: integer, minimum: 0, maximum: 1000000, default: 1}
                      timeouts:
                        type: object
                        x-kubernetes-validations:
                          - rule: duration(self.backend) <= duration(self.request)
                        required: [request, backend]
                        properties:
                          request: &duration {type: string, maxLength: 16, pattern: '^[0-9]{1,5}(h|m|s|ms)$'}
                          backend: *duration
