package Weir::Reducers;

# Several reductions in one pass. A reducer has the first values of its state, the code that gives
# the next ones from %1, %2, …, and a function that gives its result.

use strict;

use Weir::Helpers;
use Weir::Readahead;

sub reducer {
    my ( $step, $start, $result ) = @_;
    return { step => $step, start => $start, result => $result // sub { $_[0] } };
}

sub rfn($$) { return reducer( $_[0],          [ $_[1] ] ) }
sub rsum($) { return reducer( "%1 + ($_[0])", [0] ) }

sub rmean($) {
    return reducer( "%1 + ($_[0]), %2 + 1", [ 0, 0 ], sub { $_[0] / ( $_[1] || 1 ) } );
}
sub rmin($) { return reducer( "min(%1 // (), $_[0])",          [undef] ) }
sub rmax($) { return reducer( "max(%1 // (), $_[0])",          [undef] ) }
sub rarr($) { return reducer( "do { push \@{%1}, $_[0]; %1 }", [ [] ] ) }

# One function that steps the states of all the reducers, laid end to end.
sub joint_step {
    my @reducers = @_;
    my ( $offset, @steps ) = (0);
    for my $reducer (@reducers) {
        my $size = @{ $reducer->{start} };
        push @steps, $reducer->{step} =~
          s/(?<![\w)\]])(?<![\w)\]] )%([1-$size])\b/\$_[@{[ $offset + $1 - 1 ]}]/gr;
        $offset += $size;
    }
    my $code = join q{, }, map { "($_)" } @steps;
    our %compiled;
    return $compiled{$code} //= do {
        Weir::Helpers::provide($code);
        Weir::evaluate("package ni::pl;\n#line 1 \"reducer\"\nsub { $code }") or die $@;
    };
}

# rc \&sr, REDUCER…, or rc \&se, KEY, REDUCER…
sub rc {
    my ( $reduce, @reducers ) = @_;
    my @key     = ref $reducers[0] eq 'CODE' ? shift @reducers : ();
    my @state   = $reduce->( joint_step(@reducers), @key, map { @{ $_->{start} } } @reducers );
    my @results = map { $_->{result}->( splice @state, 0, scalar @{ $_->{start} } ) } @reducers;
    return wantarray ? @results : $results[-1];
}

# rca, rcb, …: rc, while the first fields stay the same.
sub make_compound {
    my $reduce = Weir::Readahead::make_reduce_group(@_);
    return sub { rc( $reduce, @_ ) };
}

1;
