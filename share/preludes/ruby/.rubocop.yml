AllCops:
  NewCops: disable
  SuggestExtensions: false
  TargetRubyVersion: 2.7

Style/GlobalVars:
  AllowedVariables: [$l]
