# Runs the code of one Perl stage. ../README.md describes the arguments.

# The user's code is compiled here, above every pragma and lexical variable of the prelude.
sub Weir::evaluate { return eval shift }    ## no critic (RequireUseStrict, ProhibitStringyEval)

use strict;

BEGIN { unshift @INC, __FILE__ =~ s{/[^/]*\z}{}r }

use Weir::Helpers;
use Weir::Loop;

sub slurp {
    my ($path) = @_;
    local $.;    ## no critic (RequireInitializationForLocalVars)
    local $/ = undef;
    open my $file, '<:raw', $path or die "cannot read $path: $!\n";
    return scalar <$file>;
}

# A closure is read when the code first asks for it.
sub define_closure {
    my ( $kind, $name, $path ) = @_;
    return if $kind eq 'name' && Weir::Helpers::is_taken($name);
    my $text = $kind eq 'file' ? "file://$path" : undef;
    Weir::Helpers::define( $name, sub() { $text //= slurp($path) } );
    return;
}

my ( $mode, $code, @words ) = splice @ARGV;
my ( %settings, @libraries );
for (@words) {
    my ( $kind, $name, $value ) = split /:/, $_, 3;
    if    ( $kind eq 'library' ) { push @libraries, slurp($value) }
    elsif ( $kind eq 'set' )     { $settings{$name} = $value }
    else                         { define_closure( $kind, $name, $value ) }
}

binmode $_ for \*STDIN, \*STDOUT;
if ( !eval { Weir::Loop::run( $mode, $code, \@libraries, \%settings ); 1 } ) {
    Weir::Rows::flush();
    print {*STDERR} map { "\x01$_\n" } split /\n/, $@;
    exit 1;
}
