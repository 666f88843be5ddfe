package Weir::Math;

# Statistics, spacing, vectors and angles. Vectors are references to arrays; angles are degrees.

use strict;

sub pi()     { return atan2 0, -1 }
sub tau()    { return 2 * pi }
sub tau4()   { return pi / 2 }
sub LOG2()   { return log 2 }
sub LOG2R()  { return 1 / log 2 }
sub LOG10()  { return log 10 }
sub LOG10R() { return 1 / log 10 }

# E0 to E20.
sub make_power_of_ten {
    my $power = 10**$_[0];
    return sub() { return $power };
}

sub sum  { my $sum     = 0; $sum     += $_ for @_; return $sum }
sub prod { my $product = 1; $product *= $_ for @_; return $product }
sub mean { return @_ ? &sum / @_ : 0 }

# Of an even number of values, the upper of the middle two.
sub median {
    return ( sort { $a <=> $b } @_ )[ @_ / 2 ];
}

sub gmean {
    return exp mean( map { log } @_ );
}

sub hmean {
    return @_ ? @_ / sum( map { 1 / $_ } @_ ) : 0;
}

# The variance of the population.
sub var {
    my $mean = &mean;
    return mean( map { ( $_ - $mean )**2 } @_ );
}

sub std { return sqrt &var }

# In bits, of the distribution that has these weights.
sub entropy {
    my $total = &sum;
    return sum( map { -1 * $_ / $total * &log2( $_ / $total ) } grep { $_ > 0 } @_ );
}

sub hsum {
    my %sums;
    for my $hash (@_) { $sums{$_} += $hash->{$_} for keys %{$hash} }
    return %sums;
}

sub asum {
    my @sums;
    for my $list (@_) { $sums[$_] += $list->[$_] for 0 .. $#{$list} }
    return @sums;
}

sub floor($) { my $whole = int $_[0]; return $whole > $_[0] ? $whole - 1 : $whole }
sub ceil($)  { my $whole = int $_[0]; return $whole < $_[0] ? $whole + 1 : $whole }
sub log2($)  { return LOG2R * log $_[0] }
sub log10($) { return LOG10R * log $_[0] }

# The nearest multiple of $step; halves go away from zero.
sub quant {
    my ( $value, $step ) = @_;
    $step ||= 1;
    return $step * int( $value / $step + ( $value / $step < 0 ? -0.5 : 0.5 ) );
}

# For each pair of values, the point at $part of the way from the first to the second.
sub interp {
    my ( $part, @ends ) = @_;
    my @points;
    while ( my ( $from, $to ) = splice @ends, 0, 2 ) {
        push @points, ( 1 - $part ) * $from + $part * $to;
    }
    return wantarray ? @points : $points[0];
}

sub linspace($$$) {
    my ( $from, $to, $count ) = @_;
    return $count < 1 ? () : $from if $count < 2;
    return ( map { $from + ( $to - $from ) * ( $_ / ( $count - 1 ) ) } 0 .. $count - 2 ), $to;
}

# Steps of $step that stop short of $to.
sub arange($$$) {
    my ( $from, $to, $step ) = @_;
    return map { $from + $_ * $step } 0 .. ceil( ( $to - $from ) / $step ) - 1;
}

# Even steps of about $step that end at $to.
sub aspace($$$) {
    my ( $from, $to, $step ) = @_;
    return linspace( $from, $to, int( ( $to - $from ) / $step ) + 1 );
}

sub logspace($$$;$) {
    my ( $from, $to, $count, $base ) = @_;
    return map { ( $base // 10 )**$_ } linspace( $from, $to, $count );
}

sub dot($$) {
    my ( $u, $v ) = @_;
    return sum( map { $u->[$_] * $v->[$_] } 0 .. $#{$u} );
}

sub cross($$) {
    my ( $u, $v ) = @_;
    return map { $u->[ $_ - 2 ] * $v->[ $_ - 1 ] - $u->[ $_ - 1 ] * $v->[ $_ - 2 ] } 0 .. 2;
}

sub vec_sum($$) { return &asum }

sub vec_diff($$) {
    return asum( $_[0], [ map { -1 * $_ } @{ $_[1] } ] );
}

sub proj($$) {
    my ( $u, $onto ) = @_;
    my $scale = dot( $u, $onto ) / dot( $onto, $onto );
    return map { $_ * $scale } @{$onto};
}

sub orth($$) { return vec_diff( $_[0], [&proj] ) }

sub l1norm {
    return sum( map { abs } @_ );
}

sub l2norm { return sqrt dot( \@_, \@_ ) }

# From $point to the line through $from and $to.
sub distance_to_line($$$) {
    my ( $from, $to, $point ) = @_;
    return l2norm( orth( [ vec_diff( $point, $from ) ], [ vec_diff( $to, $from ) ] ) );
}

sub degrees($) { return $_[0] * 360 / tau }
sub radians($) { return $_[0] / 360 * tau }

# Polar to rectangular and back. The angle is a bearing: it turns from the y axis towards x.
sub prec {
    my ( $radius, $angle ) = ( $_[0], radians $_[1] );
    return $radius * sin $angle, $radius * cos $angle;
}

sub rpol { return l2norm( @_[ 0, 1 ] ), degrees atan2 $_[0], $_[1] }

# The arc between two latitudes that are $across apart in longitude, all in radians.
sub arc {
    my ( $from, $to, $across ) = @_;
    my $half = sin( ( $to - $from ) / 2 )**2 + cos($from) * cos($to) * sin( $across / 2 )**2;
    return 2 * atan2 sqrt $half, sqrt abs 1 - $half;
}

# The arc, in radians, between two points given as longitude, latitude.
sub haversine {
    my ( $lng1, $lat1, $lng2, $lat2 ) = map { radians $_ } @_;
    return arc( $lat1, $lat2, $lng2 - $lng1 );
}

sub gaussian_pdf {
    my ( $x, $mean, $deviation ) = ( $_[0], $_[1] // 0, $_[2] // 1 );
    return exp( -( ( $x - $mean ) / $deviation )**2 / 2 ) / ( $deviation * sqrt tau );
}

# From $low, or 0, up to but not including $high.
sub randint {
    my ( $high, $low ) = reverse @_;
    return $low + int rand $high - $low;
}

1;
