# What Kubernetes 1.34 makes of each rule, on this schema and this value.
schema:
  type: object
  properties:
    name: {type: string, maxLength: 9}
    absent: {type: string, maxLength: 9}
    nothing: {type: string, nullable: true}
    count: {type: integer}
    ratio: {type: number}
    'on': {type: boolean}
    x-y: {type: integer}
    a.b/c: {type: integer}
    u__v: {type: integer}
    namespace: {type: string}
    if: {type: string}
    when: {type: string, format: date-time}
    day: {type: string, format: date}
    wait: {type: string, format: duration}
    data: {type: string, format: byte, maxLength: 9}
    port: {x-kubernetes-int-or-string: true}
    free: {type: object, x-kubernetes-preserve-unknown-fields: true}
    labels:
      type: object
      maxProperties: 5
      additionalProperties: {type: string, maxLength: 9}
    tags:
      type: array
      maxItems: 5
      x-kubernetes-list-type: set
      items: {type: string, maxLength: 9}
    numbers:
      type: array
      maxItems: 5
      items: {type: integer}
    grid:
      type: array
      items:
        type: array
        items: {type: integer}
    items:
      type: array
      maxItems: 5
      items:
        type: object
        properties:
          name: {type: string, maxLength: 9}
          size: {type: integer}
self:
  name: Web
  nothing: null
  count: 3
  ratio: 2
  'on': true
  x-y: 1
  a.b/c: 2
  u__v: 3
  namespace: n
  if: i
  when: '2024-02-29T11:00:00.5Z'
  day: '2024-02-29'
  wait: 1m30s
  data: aGk=
  port: 50%
  free: {anything: 1}
  labels: {a: '1', b: '2'}
  tags: [a, b]
  numbers: [3, 1, 2]
  grid:
  - [1, 2]
  items:
  - {name: a, size: 1}
  - {name: b, size: 2}
verdicts:
  holds:
  - |-
    !self.?absent.optMap(x, [x])[1 / (self.count - self.count)].hasValue()
  - |-
    timestamp(0).getHours('+002:3') == 2
  - |-
    {[2]: 1, [2]: 3}.size() == 2 && !([2] in {[2]: 1}) && {[2]: 1}.all(k, k == [2] && k in {k: 1})
  - |-
    {{'a': 1}: 1}.map(k, k.a) == [1] && {optional.none(): 1, optional.none(): 1}.size() == 1
  - |-
    duration('1s') in {duration('1s'): 1}
  - |-
    !(self.absent in [])
  - |-
    dyn(self).x__dash__y == 1 && '__if__' in dyn(self) && !has(dyn(self.free).anything) && dyn(self) == self
  - |-
    google.protobuf.Duration{seconds: 90} == self.wait && google.protobuf.Int32Value{} != null
  - |-
    google.protobuf.Value{list_value: [1]} == [1.0] && google.protobuf.Timestamp{?nanos: self.?count} < self.when
  - |-
    quantity('1').add(1) == quantity('2') && quantity('2') != quantity('1').add(1) && dyn(ip('::1')) != 1
  - |-
    [].filter(x, x > 0u).all(x, x + 1 > 0) && sign(quantity('0').sub(-9223372036854775808)) == -1
  - |-
    self.name == 'Web' && self.count == 3 && self.ratio == 2.0 && self.on
  - |-
    type(self.ratio) == double && self.ratio / 4.0 == 0.5
  - |-
    self.x__dash__y == 1 && self.a__dot__b__slash__c == 2 && self.u__underscores__v == 3
  - |-
    self.__namespace__ == 'n' && self.namespace == 'n' && self.__if__ == 'i'
  - |-
    !has(self.absent) && has(self.name) && !has(self.nothing)
  - |-
    self.absent == 'a' || true
  - |-
    self.?absent.orValue('b') == 'b' && self.?name.value() == 'Web' && !self.?nothing.hasValue()
  - |-
    self.labels[?'z'].or(self.labels[?'a']).value() == '1' && self.?labels.a.hasValue()
  - |-
    [?self.?absent, ?self.?name] == ['Web'] && {?'a': self.?absent} == {}
  - |-
    self.?name.optMap(n, n.size()).value() == 3 && !optional.ofNonZeroValue('').hasValue()
  - |-
    optional.unwrap([optional.of(1), optional.none()]) == [1]
  - |-
    'a' in self.labels && self.labels.all(k, k.size() == 1) && self.labels.exists(k, v, v == '2')
  - |-
    self.when == timestamp('2024-02-29T11:00:00.5Z') && self.day < self.when && self.wait == duration('90s')
  - |-
    self.when.getHours('Europe/Paris') == 12 && self.when.getDayOfWeek() == 4 && self.when.getMonth() == 1 && self.when.getHours('-02:30') == 8
  - |-
    string(self.when + self.wait) == '2024-02-29T11:01:30.5Z' && string(duration('-1.5s')) == '-1.5s' && self.wait.getMinutes() == 1
  - |-
    self.data == b'hi' && string(self.data) == 'hi'
  - |-
    type(self.port) == string && self.port == '50%' && self.port != 50
  - |-
    self.tags == ['b', 'a'] && self.tags + ['a', 'c'] == ['a', 'b', 'c']
  - |-
    self.items.exists_one(i, i.name == 'a') && self.items.map(i, i.size > 1, i.name) == ['b']
  - |-
    self.items.filter(i, i.size > 5).size() == 0 && self.grid[0][1] == 2
  - |-
    [0, 1].exists(n, 1 / n == 1) && ![0, 2].all(n, 1 / n == 1)
  - |-
    [1].all(self, self == 1) && [1].all(a, [2].all(a, a == 2) && a == 1)
  - |-
    self.numbers.transformList(i, v, i * v) == [0, 1, 4] && self.labels.transformMap(k, v, k + v) == {'a': 'a1', 'b': 'b2'}
  - |-
    self.labels.transformMapEntry(k, v, {v: k}) == {'1': 'a', '2': 'b'}
  - |-
    1 < 2.5 && 2u > 1 && dyn(1) == 1.0 && dyn(true) != 1
  - |-
    -7 / 2 == -3 && -7 % 2 == -1 && 1.0 / 0.0 > 1e300
  - |-
    int('12') == 12 && int(-2.9) == -2 && double('1e3') == 1000.0 && bool('true') && string(true) == 'true'
  - |-
    string(1.5) == '1.5' && string(100000.0) == '100000' && string(0.00001) == '1e-05'
  - |-
    string(12345678.0) == '1.2345678e+07'
  - |-
    size('é') == 1 && 'Éa'.upperAscii() == 'ÉA' && ' a '.trim() == 'a' && 'abc'.charAt(3) == ''
  - |-
    'a,b,c'.split(',', 2) == ['a', 'b,c'] && 'ab'.split('') == ['a', 'b'] && ''.split(',') == ['']
  - |-
    self.tags.join('-') == 'a-b'
  - |-
    'abab'.indexOf('b', 2) == 3 && 'abab'.lastIndexOf('ab') == 2 && 'abab'.lastIndexOf('ab', 1) == 0 && 'aaa'.replace('a', 'b', 2) == 'bba'
  - |-
    'abc'.substring(1) == 'bc' && strings.quote('a"') == '"a\\""'
  - |-
    '%s %d %.2f %x %b%%'.format(['a', 1, 2.5, 255, 5]) == 'a 1 2.50 ff 101%'
  - |-
    '%s %s'.format([['a'], {'k': 1}]) == '["a"] {"k":1}'
  - |-
    self.name.matches('^W.b$') && 'a1b22'.find('[0-9]+') == '1' && 'a1b22'.findAll('[0-9]+') == ['1', '22'] && 'a1b2'.findAll('[0-9]', 1) == ['1']
  - |-
    'ab'.findAll('a*') == ['a', ''] && 'é'.matches(r'^\pL$') && !'a\n'.matches('^a$')
  - |-
    self.numbers.sum() == 6 && self.numbers.min() == 1 && self.numbers.max() == 3 && !self.numbers.isSorted() && self.numbers.indexOf(1) == 1 && [1, 1].lastIndexOf(1) == 1
  - |-
    sets.contains(self.numbers, [1, 1]) && sets.equivalent([1, 2], [2, 1, 1]) && !sets.intersects([1], [2])
  - |-
    self.numbers.first().value() == 3 && self.numbers.last().value() == 2
  - |-
    url('https://u@example.com:80/a b?k=1&k=2').getHost() == 'example.com:80' && url('https://[::1]:80/').getHostname() == '::1' && url('https://a/a b').getEscapedPath() == '/a%20b'
  - |-
    url('https://a/?k=1&k=2&e').getQuery() == {'k': ['1', '2'], 'e': ['']} && url('/a').getScheme() == '' && url('https://a').getPort() == ''
  - |-
    isURL('https://a') && !isURL('a/b') && !isURL('https://a:b:c/') && !isURL('')
  - |-
    ip('10.0.0.1').family() == 4 && ip('::1').isLoopback() && ip('10.0.0.1').isGlobalUnicast() && ip('ff02::1').isLinkLocalMulticast() && string(ip('2001:DB8::1')) == '2001:db8::1'
  - |-
    !isIP('010.0.0.1') && !isIP('::ffff:1.2.3.4') && !isIP('fe80::1%eth0') && !ip.isCanonical('2001:DB8::1')
  - |-
    cidr('10.0.0.0/8').containsIP('10.1.2.3') && cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16') && !cidr('10.0.0.0/8').containsIP(ip('::1')) && !cidr('10.0.0.0/16').containsCIDR('10.0.0.0/8')
  - |-
    cidr('10.0.0.1/8').masked() == cidr('10.0.0.0/8') && cidr('10.0.0.1/8').ip() == ip('10.0.0.1') && cidr('::/64').prefixLength() == 64 && !isCIDR('10.0.0.0/33')
  - |-
    quantity('1Ki') == quantity('1024') && quantity('1k').add(5).sub(quantity('1')).asInteger() == 1004 && quantity('500m').isLessThan(quantity('1')) && quantity('500m').asApproximateFloat() == 0.5
  - |-
    quantity('18446744073709553112').asApproximateFloat() == 1.8446744073709556e19
  - |-
    isQuantity('1.5Gi') && !isQuantity('1GB') && !quantity('500m').isInteger() && quantity('2').compareTo(quantity('1')) == 1
  - |-
    sign(quantity('-1')) == -1
  - |-
    semver('1.2.3').minor() == 2 && semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10')) && semver('1.0.0').isGreaterThan(semver('1.0.0-a')) && !isSemver('v1.0') && semver('v1.02', true) == semver('1.2.0')
  - |-
    !format.dns1123Label().validate('a').hasValue() && format.named('uuid').value().validate('a').value() == ['does not match the UUID format'] && !format.named('x').hasValue() && !format.dns1123LabelPrefix().validate('a-').hasValue()
  is false:
  - |-
    false && self.absent == 'a'
  - |-
    self.numbers == [1, 2, 3]
  fails:
  - |-
    {semver('1.2.3'): 0}.size() == 1
  - |-
    dyn(1) in self.labels
  - |-
    self.numbers == dyn(1)
  - |-
    -9223372036854775808 % -1 == 0
  - |-
    quantity('2') == quantity('1').add(1)
  - |-
    dyn(semver('1.2.3')) == '1.2.3'
  - |-
    google.protobuf.Int32Value{value: 4000000000} > 0
  - |-
    self.absent == 'a'
  - |-
    optional.none().value() == 1
  - |-
    self.labels['z'] == '1'
  - |-
    self.port < 5
  - |-
    self.numbers[3] == 1
  - |-
    [0, 1].all(n, 1 / n == 1)
  - |-
    [0, 1].map(n, 1 / n).size() == 2
  - |-
    9223372036854775807 + self.count > 0
  - |-
    0u - uint(self.count) > 0u
  - |-
    int(self.name) == 1
  - |-
    'abc'.substring(2, 1) == ''
  - |-
    self.numbers.filter(n, false).min() == 0
  - |-
    url(self.name).getHost() == ''
  - |-
    quantity('500m').asInteger() == 1
  does not compile:
  - |-
    self.?absent.orValue() == ''
  - |-
    [?dyn(self.?name)].size() == 1
  - |-
    self.labels[dyn(b'a')] == ''
  - |-
    google.protobuf.Duration{hours: 1} == self.wait
  - |-
    self.nope == 1
  - |-
    self.name == 1
  - |-
    self.count + 'a' == 'a'
  - |-
    self.count
  - |-
    self.count +
  - |-
    self.labels.a == 1
  - |-
    duration('1d') > self.wait
  - |-
    timestamp('x') > self.when
  - |-
    self.items.all(i, i.nope == 1)
  - |-
    self.free.anything == 1
  - |-
    1 == 1.0
  - |-
    'abc'.reverse() == 'cba'
  - |-
    self.name.matches('(')
  - |-
    self.name.matches('(?=a)')
  - |-
    self.items.sum() == 0
  - |-
    ip('10.0.0.1') == '10.0.0.1'
  - |-
    quantity('-1').sign() == -1
  - |-
    [1].indexOf('a') == 0
  - |-
    sets.contains([1], ['a'])
  - |-
    [2, 1].sort()[0] == 1
  - |-
    lists.range(1)[0] == 0
  - |-
    math.abs(1) == 1
  - |-
    cel.bind(a, 1, a == 1)
