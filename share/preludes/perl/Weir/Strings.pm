package Weir::Strings;

# Quoting, joining and splitting.

use strict;

my %SEPARATORS = (
    c => q{,},
    C => q{:},
    d => q{.},
    f => q{/},
    h => q{-},
    n => "\n",
    p => q{|},
    q => q{'},
    Q => q{"},
    t => "\t",
    u => q{_},
    w => q{ },
);

sub separator { return $_[0] =~ s/(.)/$SEPARATORS{$1}/gr }

# jjc, jjcc, jjp, …
sub make_join {
    my $separator = separator(@_);
    return sub { join $separator, @_ };
}

# ssc, sscc, ssp, …
sub make_split {
    my $separator = quotemeta separator(@_);
    my $pattern   = qr/$separator/;
    return sub($) { split $pattern, $_[0] };
}

sub startswith($$) { return rindex( $_[0], $_[1], 0 ) == 0 }
sub endswith($$)   { return !length $_[1] || substr( $_[0], -length $_[1] ) eq $_[1] }

sub alph($)   { return chr ord('A') + $_[0] - 1 }
sub squo()    { return q{'} }
sub dquo()    { return q{"} }
sub squote($) { return qq{'$_[0]'} }
sub dquote($) { return qq{"$_[0]"} }

sub url_encode($) { return $_[0] =~ s/([^A-Za-z0-9])/sprintf '%%%02X', ord $1/ger }
sub url_decode($) { return $_[0] =~ tr/+/ /r =~ s/%([[:xdigit:]]{2})/chr hex $1/ger }

# pu "P:U", $bytes packs by P what U unpacks; up "U:P", @values unpacks by U what P packs.
sub pu {
    my ( $pack, $unpack ) = split /:/, shift;
    return pack $pack, unpack $unpack, $_[0];
}

sub up {
    my ( $unpack, $pack ) = split /:/, shift;
    return unpack $unpack, pack $pack, @_;
}

1;
