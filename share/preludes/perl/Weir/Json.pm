package Weir::Json;

# JSON to and from Perl's values. Text is UTF-8 bytes on both sides. JSON::PP, the one module that
# every Perl has, is slower than this, takes longer to load, and quotes the numbers in a row.

use strict;

my $NUMBER = qr/-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?/;
my $STRING = qr/"[^"\\]*+(?:\\.[^"\\]*+)*+"/s;
my $SCALAR = qr/$STRING|$NUMBER|true|false|null/;
my $NESTED = qr/([\[{](?:[^"\[\]{}]++|$STRING|(?-1))*+[\]}])/;

my %UNESCAPED =
  ( b => "\b", f => "\f", n => "\n", r => "\r", t => "\t", map { $_ => $_ } qw(" \\ /) );
my %ESCAPED   = reverse %UNESCAPED;
my %CONSTANTS = ( true => 1, false => 0, null => undef );

sub json_escape($) {
    my ($text) = @_;
    $text =~ s/(["\\\x00-\x1f])/'\\' . ( $ESCAPED{$1} \/\/ sprintf 'u%04x', ord $1 )/ge;
    utf8::downgrade( $text, 1 ) or utf8::encode($text);
    return qq{"$text"};
}

# Text that spells a number is a number; a reference to text is always a string.
sub json_encode($) {
    my ($value) = @_;
    my $type = ref $value;
    return !defined $value ? 'null' : $value =~ /\A$NUMBER\z/o ? $value : json_escape($value)
      if !$type;
    return '[' . join( q{,}, map { &json_encode($_) } @{$value} ) . ']' if $type eq 'ARRAY';
    return json_escape( $type eq 'SCALAR' ? ${$value} : "$value" )      if $type ne 'HASH';
    return '{'
      . join( q{,},
        map { json_escape($_) . q{:} . &json_encode( $value->{$_} ) } sort keys %{$value} )
      . '}';
}

# The UTF-8 of one UTF-16 unit or of a surrogate pair. Half a pair is the replacement character.
sub utf8_of {
    my ( $unit, $low ) = map { hex } grep { defined } @_;
    my $point =
        $low                ? 0x10000 + ( ( $unit - 0xD800 ) << 10 ) + $low - 0xDC00
      : $unit >> 11 == 0x1B ? 0xFFFD
      :                       $unit;
    utf8::encode( my $bytes = chr $point );
    return $bytes;
}

sub json_unescape($) {
    my $text = substr $_[0], 1, -1;
    $text =~ s{\\(?:u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})|u([0-9a-f]{4})|(.))}
              {defined $4 ? $UNESCAPED{$4} // refuse() : utf8_of( $1, $2, $3 )}geis;
    return $text;
}

sub refuse {
    die 'not JSON at byte ', 1 + ( pos() // 0 ), ' of: ', substr( $_, 0, 200 ), "\n";
}

# The three functions below read $_ from its pos.
sub next_value {
    return $1                           if /\G\s*"([^"\\]*)"/gc;
    return next_object()                if /\G\s*\{/gc;
    return length $2 > 18 ? $1 : 0 + $1 if /\G\s*((?=-?([0-9]*))$NUMBER)/gco;
    return next_array()                 if /\G\s*\[/gc;
    return json_unescape("$1")          if /\G\s*($STRING)/gco;
    return /\G\s*(true|false|null)/gc ? $CONSTANTS{$1} : refuse();
}

sub next_array {
    my @elements;
    return \@elements if /\G\s*\]/gc;
    do { push @elements, next_value() } while /\G\s*,/gc;
    return /\G\s*\]/gc ? \@elements : refuse();
}

sub next_object {
    my %members;
    return \%members if /\G\s*\}/gc;
    do {
        my $key =
          /\G\s*"([^"\\]*)"\s*:/gc ? $1 : /\G\s*($STRING)\s*:/gco ? json_unescape("$1") : refuse();
        $members{$key} = next_value();
    } while /\G\s*,/gc;
    return /\G\s*\}/gc ? \%members : refuse();
}

# Empty text is undefined.
sub json_decode($) {
    local $_ = $_[0];
    my $value = /\S/ ? next_value() : undef;
    return /\G\s*\z/gc ? $value : refuse();
}

# The first of the least deep members of this name whose value matches: its start, and its value's
# start and end. Strings are stepped over whole, so text inside one is never taken for a key.
sub find_member {
    my ( $json, $key, $pattern ) = @_;
    my ( $wanted, $depth, $least, @found ) = ( json_escape($key), 0 );
    while ( $json =~ /($STRING|[{}])/go ) {
        my $start = $-[0];
        if    ( $1 eq '{' ) { $depth++ }
        elsif ( $1 eq '}' ) { $depth-- }
        elsif ($1 eq $wanted
            && ( !@found || $depth < $least )
            && $json =~ /\G\s*:\s*($pattern)/gc )
        {
            ( $least, @found ) = ( $depth, $start, $-[1], $+[1] );
            last if $depth <= 1;
        }
    }
    return @found;
}

sub member {
    my ( undef, $start, $end ) = &find_member;
    return defined $start ? substr $_[0], $start, $end - $start : undef;
}

sub without_member {
    my ( $start, undef, $end ) = &find_member or return $_[0];
    my ( $before, $after ) = ( substr( $_[0], 0, $start ), substr $_[0], $end );
    $after =~ s/\A\s*,\s*// or $before =~ s/,\s*\z//;
    return $before . $after;
}

my ( $ARRAY, $OBJECT ) = ( qr/(?=\[)$NESTED/, qr/(?=\{)$NESTED/ );

# A scalar and a hash come as JSON text, and an array as its elements.
sub get_scalar($$)       { return member( @_, $SCALAR ) }
sub get_flat_hash($$)    { return member( @_, $OBJECT ) }
sub get_array($$)        { return @{ json_decode( member( @_, $ARRAY ) ) // [] } }
sub delete_scalar($$)    { return without_member( @_, $SCALAR ) }
sub delete_flat_hash($$) { return without_member( @_, $OBJECT ) }
sub delete_array($$)     { return without_member( @_, $ARRAY ) }

# One object with the members of all, without decoding them.
sub string_merge_hashes {
    return '{' . join( q{,}, grep { /\S/ } map { /\{(.*)\}/s } @_ ) . '}';
}

1;
