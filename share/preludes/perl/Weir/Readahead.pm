package Weir::Readahead;

# Reading past the current row. The line that ends a group is left as the current one, and is
# also the next that the code is run on. Past the end of the input, $_ is undefined.

use strict;

use Weir::Rows;

our ( @F, @waiting );
*F       = *ni::pl::F;
*waiting = \@Weir::Rows::waiting;
*refuse  = \&Weir::Rows::refuse_readahead;

# Adds a line to @waiting; false at the end of the input.
sub fill {
    my $line = <STDIN> // return 0;
    chomp $line;
    return push @waiting, $line;
}

sub advance {
    chomp( $_ = @waiting ? shift @waiting : <STDIN> );
    @F = split /\t/;
    return defined;
}

# Without a count, the next line; with one, that many lines from the current one on.
sub rl(;$) {
    my ($count) = @_;
    my @lines = ($_);
    refuse() if $Weir::Rows::answers;
    while ( @lines < ( $count // 2 ) ) {
        advance();
        push @lines, $_;
    }
    return $_ if !defined $count;
    $_ = $lines[0];
    return wantarray ? @lines : $lines[-1];
}

sub pl($) {
    my ($count) = @_;
    refuse() if $Weir::Rows::answers;
    1 while @waiting < $count && fill();
    return @waiting[ 0 .. $count - 1 ];
}

sub rw(&) {
    my ($holds) = @_;
    my @lines = ($_);
    refuse() if $Weir::Rows::answers;
    push @lines, $_ while advance() && $holds->();
    unshift @waiting, $_ if defined;
    return @lines;
}

sub ru(&) {
    my ($stops) = @_;
    return rw { !$stops->() };
}

sub re(&) {
    my ($key) = @_;
    my $first = $key->();
    return rw { $key->() eq $first };
}

sub r1() {
    refuse() if $Weir::Rows::answers;
    my @lines = ( $_, splice(@waiting), <STDIN> );
    chomp @lines[ 1 .. $#lines ];
    advance();
    return @lines;
}

# reA, reB, …: the lines that share the first fields. Most are told by their prefix, unsplit.
sub make_read_group {
    my $last = Weir::Rows::column(@_);
    my $tabs = "\t" x ( $last + 1 );
    return sub() {
        my $prefix = join "\t", @F[ 0 .. $last ], q{};
        my @lines  = ($_);
        refuse() if $Weir::Rows::answers;
        while ( defined( $_ = @waiting ? shift @waiting : <STDIN> ) ) {
            chomp;
            last if rindex( $_, $prefix, 0 ) && rindex $_ . $tabs, $prefix, 0;
            push @lines, $_;
        }
        unshift @waiting, $_ if defined;
        @F = split /\t/;
        return @lines;
    };
}

sub sr(&@) {
    my ( $step, @state ) = @_;
    refuse() if $Weir::Rows::answers;
    @state = $step->(@state) if defined;
    @state = $step->(@state) while advance();
    return wantarray ? @state : $state[-1];
}

sub se(&$@) {
    my ( $step, $key, @state ) = @_;
    my $first = $key->();
    refuse() if $Weir::Rows::answers;
    do { @state = $step->(@state) } while advance() && $key->() eq $first;
    unshift @waiting, $_ if defined;
    return wantarray ? @state : $state[-1];
}

# sea, seb, …: se, while the first fields stay the same.
sub make_reduce_group {
    my $last = Weir::Rows::column(@_);
    my $key  = sub { join "\t", @F[ 0 .. $last ] };
    return sub(&@) { &se( shift, $key, @_ ) };
}

1;
