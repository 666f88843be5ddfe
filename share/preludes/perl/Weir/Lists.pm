package Weir::Lists;

# Functions of lists. A block gets each element both in $_ and as its last argument.

use strict;

sub first { return $_[0] }
sub final { return $_[-1] }
sub rando { return $_[ rand @_ ] }

sub max    { my $best = shift; $best = $_ > $best  ? $_ : $best for @_; return $best }
sub min    { my $best = shift; $best = $_ < $best  ? $_ : $best for @_; return $best }
sub maxstr { my $best = shift; $best = $_ gt $best ? $_ : $best for @_; return $best }
sub minstr { my $best = shift; $best = $_ lt $best ? $_ : $best for @_; return $best }

sub any(&@) {
    my $holds = shift;
    $holds->($_) and return 1 for @_;
    return 0;
}

sub all(&@) {
    my $holds = shift;
    $holds->($_) or return 0 for @_;
    return 1;
}

sub uniq {
    my %seen;
    return grep { !$seen{$_}++ } @_;
}

sub freqs {
    my %counts;
    $counts{$_}++ for @_;
    return \%counts;
}

sub most_common(@) {
    my $counts = freqs(@_);
    my $most   = max( values %{$counts} );
    return grep { $counts->{$_} == $most } uniq(@_);
}

sub union {
    return uniq( map { @{$_} } @_ );
}

sub intersect {
    my $counts = freqs( map { uniq( @{$_} ) } @_ );
    return grep { $counts->{$_} == @_ } uniq( @{ $_[0] // [] } );
}

sub reduce(&$@) {
    my ( $step, $state ) = splice @_, 0, 2;
    $state = $step->( $state, $_ ) for @_;
    return $state;
}

sub reductions(&$@) {
    my ( $step, $state ) = splice @_, 0, 2;
    return map { my $next = $state = $step->( $state, $_ ) } @_;
}

sub deltas {
    return map { $_[$_] - $_[ $_ - 1 ] } 1 .. $#_;
}

sub totals {
    return reductions { $_[0] + $_[1] } 0, @_;
}

sub take($@)      { my $count = shift; return @_[ 0 .. min( $count, scalar @_ ) - 1 ] }
sub drop($@)      { my $count = shift; return @_[ $count .. $#_ ] }
sub take_last($@) { my $count = shift; return @_[ max( @_ - $count, 0 ) .. $#_ ] }

# As in ni, this drops one more than $count.
sub drop_last($@) { my $count = shift; return @_[ 0 .. $#_ - $count - 1 ] }

sub leading {
    my ( $holds, $count ) = ( shift, 0 );
    $holds->($_) ? $count++ : last for @_;
    return $count;
}

sub take_while(&@) { return @_[ 1 .. leading(@_) ] }
sub drop_while(&@) { return @_[ leading(@_) + 1 .. $#_ ] }

sub take_every($$@) {
    my ( $step, $start ) = splice @_, 0, 2;
    return @_[ grep { ( $_ - $start ) % $step == 0 } $start .. $#_ ];
}

sub take_even(@) { return take_every( 2, 0, @_ ) }
sub take_odd(@)  { return take_every( 2, 1, @_ ) }

# The index of the first element whose score, times $sign, is greatest.
sub best_index {
    my ( $sign, $score ) = splice @_, 0, 2;
    my @scores = map { $sign * $score->($_) } @_;
    return reduce { $scores[$_] > $scores[ $_[0] ] ? $_ : $_[0] } @_ ? 0 : undef, 1 .. $#_;
}

sub indmax(&@) { return best_index( 1,  @_ ) }
sub indmin(&@) { return best_index( -1, @_ ) }
sub argmax(&@) { return $_[ 1 + best_index( 1,  @_ ) ] }
sub argmin(&@) { return $_[ 1 + best_index( -1, @_ ) ] }

sub powerset {
    my @sets = ( [] );
    for my $element (@_) {
        push @sets, map { [ @{$_}, $element ] } @sets;
    }
    return @sets;
}

sub zip {
    my @lists = @_;
    return map {
        my $index = $_;
        map { $_->[$index] } @lists
    } 0 .. min( map { scalar @{$_} } @lists ) - 1;
}

sub cart {
    my @rows = @_ ? ( [] ) : ();
    for my $list (@_) {
        @rows = map {
            my $row = $_;
            map { [ @{$row}, $_ ] } @{$list}
        } @rows;
    }
    return @rows;
}

sub clip {
    my ( $low, $high, @values ) = @_;
    @values = map { min( $high, max( $low, $_ ) ) } @values;
    return wantarray ? @values : $values[0];
}

sub within {
    my ( $low, $high, @values ) = @_;
    return !grep { $_ < $low || $_ > $high } @values;
}

# The element at a fractional index, between its two neighbours.
sub aget_interp(\@$) {
    my ( $list, $position ) = @_;
    $position = clip( 0, $#{$list}, $position );
    my $index = int $position;
    my $part  = $position - $index;
    return $part
      ? ( 1 - $part ) * $list->[$index] + $part * $list->[ $index + 1 ]
      : $list->[$index];
}

1;
