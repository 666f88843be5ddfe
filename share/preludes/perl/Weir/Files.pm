package Weir::Files;

# Whole files and their names. A name is only ever a file's name: it is never run.

use strict;

sub opened {
    my ( $mode, $path ) = @_;
    open my $file, "$mode:raw", $path
      or die 'cannot ', $mode eq '<' ? 'read' : 'write', " $path: $!\n";
    return $file;
}

sub contents {
    my ($file) = @_;
    local $/ = undef;
    return readline($file) // q{};
}

sub rf($)  { return contents( opened( '<', $_[0] ) ) }
sub rfl($) { my @lines = readline opened( '<', $_[0] ); return @lines }
sub rfc($) { return &rf =~ s/\n\z//r }

# ri $text, "< FILE" or ri $text, "COMMAND |": here the code itself says which it means.
sub ri {
    my $source = $_[1];
    my ( $mode, $name ) =
        $source =~ /\A\s*<\s*(.*)/s ? ( '<',  $1 )
      : $source =~ /\A(.*)\|\s*\z/s ? ( '-|', $1 )
      :                               ( '<', $source );
    my $file = opened( $mode, $name );
    $_[0] = contents($file);
    close $file or die "$source failed\n";
    return;
}

# Runs the block on each line of a file, with the line in $_ and its fields as arguments.
sub el(&$) {
    my ( $block, $path ) = @_;
    my $file = opened( '<', $path );
    local $_ = undef;
    while (<$file>) {
        chomp;
        $block->( split /\t/ );
    }
    return;
}

sub dirbase($) {
    my ( $folder, $name ) = $_[0] =~ m{\A(?:(.*)/+)?([^/]+)/*\z}s;
    return $folder // q{}, $name // q{};
}

sub dirname($)  { return (&dirbase)[0] }
sub basename($) { return (&dirbase)[1] }

sub mkdir_p {
    my ($path) = @_;
    return 1 if !length $path || -d $path;
    mkdir_p( dirname $path );
    mkdir $path or -d $path or die "cannot make the folder $path: $!\n";
    return 1;
}

sub write_lines {
    my ( $mode, $path, @lines ) = @_;
    mkdir_p( dirname $path );
    my $file = opened( $mode, $path );
    print {$file} map { /\n\z/ ? $_ : "$_\n" } @lines;
    close $file or die "cannot write $path: $!\n";
    return $path;
}

sub wf { return write_lines( '>',  @_ ) }
sub af { return write_lines( '>>', @_ ) }

1;
