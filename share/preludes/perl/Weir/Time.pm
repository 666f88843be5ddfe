package Weir::Time;

# Times are seconds since 1970, and pieces are in UTC whatever the local zone is. A format is
# made of Y m d H M S, w (weekday, Sunday is 0), j (day of the year, from 0) and N (nanoseconds).

use strict;

use Weir::Geohash;
use Weir::Math;

my @WEEKDAYS = qw(Sun Mon Tue Wed Thu Fri Sat);
my ( $MINUTE, $HOUR, $DAY ) = ( 60, 3600, 86_400 );

*floor = \&Weir::Math::floor;

sub tep($;$) {
    my ( $time, $format ) = reverse @_;
    my @pieces = ( gmtime($time), int 0.5 + 1e9 * ( $time - floor($time) ) );
    $pieces[4] += 1;
    $pieces[5] += 1900;
    return @pieces[ 5, 4, 3, 2, 1, 0 ] if !defined $format;
    return @pieces[ grep { $_ >= 0 } map { index 'SMHdmYwjDN', $_ } split //, $format ];
}

sub tef($;$) {
    my ( $time, $format ) = reverse @_;
    return sprintf '%04d-%02d-%02d %02d:%02d:%02d', tep($time) if !defined $format;
    return $format =~
s/([YmdHMSwjN])/sprintf $1 eq 'Y' ? '%04d' : $1 eq 'N' ? '%09d' : '%02d', tep( "$1", $time )/ger;
}

# Years are counted from March, which puts the leap day last. A month past 12 runs on.
sub days_since_1970 {
    my ( $year, $month, $day ) = @_;
    my $months = 12 * $year + $month - 3;
    ( $year, $month ) = ( floor( $months / 12 ), $months % 12 );
    my $leap_days = floor( $year / 4 ) - floor( $year / 100 ) + floor( $year / 400 );
    return 365 * $year + $leap_days + int( ( 153 * $month + 2 ) / 5 ) + $day - 719_469;
}

sub tpe {
    my @letters = @_ && $_[0] =~ /\A[A-Za-z]/ ? split //, shift : qw(Y m d H M S);
    my %piece;
    @piece{@letters} = @_;
    my $days = days_since_1970( $piece{Y} // 1970, $piece{m} // 1, $piece{d} // 1 );
    return $days * $DAY + $piece{H} * $HOUR + $piece{M} * $MINUTE + $piece{S} + $piece{N} / 1e9;
}

# The seconds by which a zone is ahead. A zone is Z, hours such as -1.5, or +05:30 or +0530.
sub zone_seconds {
    my ($zone) = @_;
    my ( $sign, $hours, $minutes ) = $zone =~ /\A([-+]?)([0-9]{1,2}):?([0-9]{2})\z/
      or return $zone * $HOUR;
    return ( $sign eq q{-} ? -1 : 1 ) * ( $hours * $HOUR + $minutes * $MINUTE );
}

sub zone_text {
    my ($zone) = @_;
    return 'Z' if ( $zone // 'Z' ) eq 'Z';
    my $seconds = zone_seconds($zone);
    return sprintf '%s%02d:%02d', $seconds < 0 ? q{-} : q{+}, abs($seconds) / $HOUR,
      abs($seconds) % $HOUR / $MINUTE;
}

sub tpi { return sprintf '%04d-%02d-%02dT%02d:%02d:%02d%s', @_[ 0 .. 5 ], zone_text( $_[6] ) }

sub e2i($;$) {
    my ( $time, $zone ) = @_;
    return tpi( tep( $time + zone_seconds($zone) ), $zone );
}

my $DATE  = qr/([0-9]{4})-?([0-9]{2})-?([0-9]{2})/;
my $CLOCK = qr/([0-9]{2})(?::?([0-9]{2})(?::?([0-9]{2}(?:\.[0-9]+)?))?)?/;

# Text that is not a time gives undef, here and in usfe.
sub i2e($) {
    my @pieces = $_[0] =~ /\A\s*$DATE(?:[T ]$CLOCK)?\s*(Z|[-+][0-9:]+)?\s*\z/o;
    return @pieces ? tpe( @pieces[ 0 .. 5 ] ) - zone_seconds( $pieces[6] ) : undef;
}

# month/day/year, then perhaps a time of day. A year of two digits is in this century.
sub usfe {
    my ( $month, $day, $year, $hour, @rest ) = $_[0] =~ /[0-9]+/g;
    $hour = $hour % 12 + ( lc $1 eq 'p' ? 12 : 0 ) if $_[0] =~ /([ap])m\b/i;
    return
      defined $year ? tpe( $year < 100 ? $year + 2000 : $year, $month, $day, $hour, @rest ) : undef;
}

sub dow($) { return $WEEKDAYS[ ( gmtime $_[0] )[6] ] }
sub hod($) { return ( gmtime $_[0] )[2] }
sub how($) { return sprintf '%s_%02d', &dow, &hod }
sub ym($)  { return sprintf '%04d-%02d', ( tep $_[0] )[ 0, 1 ] }
sub ymd($) { return sprintf '%04d-%02d-%02d', ( tep $_[0] )[ 0 .. 2 ] }

sub truncated { return $_[1] * floor( $_[0] / $_[1] ) }

# Weeks start on Thursday, as 1970 did.
sub ttw($)  { return truncated( $_[0], 7 * $DAY ) }
sub ttd($)  { return truncated( $_[0], $DAY ) }
sub tth($)  { return truncated( $_[0], $HOUR ) }
sub tt15($) { return truncated( $_[0], 15 * $MINUTE ) }
sub ttm($)  { return truncated( $_[0], $MINUTE ) }

# A rough offset of local time at a latitude and longitude: four minutes for each degree east of 7 W.
sub tsec { return 4 * $MINUTE * int $_[1] + 7 }

sub ghl($$)  { return $_[0] + tsec( Weir::Geohash::ghd( $_[1] ) ) }
sub gh6l($$) { return $_[0] + tsec( Weir::Geohash::ghd( $_[1], 60 ) ) }

1;
